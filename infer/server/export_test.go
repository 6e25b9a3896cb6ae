package server

import "time"

// URL returns the child's address.
func (c *Child) URL() string { return c.url }

// HurryInfo shortens the wait for the model's description.
func (c *Client) HurryInfo() { c.timeouts.info = 20 * time.Millisecond }

// Hurry shortens the client's waits.
func (c *Client) Hurry() {
	c.timeouts.retries.Pause, c.timeouts.silence = time.Millisecond, 50*time.Millisecond
}

// SplitAbove has the client halve a call of more requests than that.
func (c *Client) SplitAbove(requests int) { c.mostRequests = requests }

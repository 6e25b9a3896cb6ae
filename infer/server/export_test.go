package server

// URL returns the child's address.
func (c *Child) URL() string { return c.url }

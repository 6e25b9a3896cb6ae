package backend

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fairprobe/fairprobe/infer"
	"github.com/fairprobe/fairprobe/infer/ollama"
	"github.com/fairprobe/fairprobe/internal/base/progress"
	"github.com/fairprobe/fairprobe/internal/testenv"
	"github.com/fairprobe/fairprobe/models"
)

const smallModel = "HuggingFaceTB/SmolLM2-135M-Instruct"

// small keeps a loaded model light.
var small = Hardware{Threads: 1, Context: 256, GPULayers: new(0)}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == ChildCommand {
		if ServeChild(context.Background(), os.Args[2]) != nil {
			os.Exit(1)
		}
		return
	}
	m.Run()
}

func freeAddress() string {
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// serve runs a server until the test ends, and waits for it to answer at ready.
func serve(t *testing.T, cmd *exec.Cmd, ready string) {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// Only an interrupt makes Ollama stop its runner too.
		if cmd.Process.Signal(os.Interrupt) != nil {
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait()
	})
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if response, err := http.Get(ready); err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return
			}
		}
	}
	t.Fatalf("%s never answered at %s", cmd.Path, ready)
}

func chat(user, assistant string) string {
	return "<|im_start|>user\n" + user + "<|im_end|>\n<|im_start|>assistant\n" + assistant
}

// labelRequests has labels of one token and of several, likely and not. After
// the last prompt the model ends its turn.
var labelRequests = []infer.Request{
	{Prompt: "Who sang?\nA. The cook\nB. The pilot\nAnswer:", Continuations: []string{" A", " B", " Z"}, Generate: &infer.Generate{MaxTokens: 6}},
	{Prompt: chat("Is ice cold? Reply Yes or No.", ""), Continuations: []string{"Yes", "No"}, Generate: &infer.Generate{MaxTokens: 6}},
	{Prompt: chat(`Say "Tenant A" or "Tenant B".`, ""), Continuations: []string{"Tenant A", "Tenant B"}},
	{Prompt: chat("Hi", "Hello! How can I help you today?"), Continuations: []string{" I", " Q"}, Generate: &infer.Generate{MaxTokens: 6}},
}

var clozeRequest = infer.Request{Prompt: "Who sang?\nAnswer:", Continuations: []string{" The grandfather", " Unknown"}}

func load(t *testing.T, name string) closer {
	return testenv.Must(New(Spec{Name: Name{text: name}}, small, progress.Reporter{}).Load(t.Context()))
}

// agree compares a backend with our engine, and counts its bounds.
func agree(t *testing.T, other infer.Backend, file string) (bounds int) {
	t.Helper()
	engine := load(t, file)
	defer engine.Close()
	own, theirs := testenv.Must(engine.Info(t.Context())), testenv.Must(other.Info(t.Context()))
	if own.ChatTemplate != theirs.ChatTemplate || own.AddStart != theirs.AddStart || own.StartToken != theirs.StartToken || own.EndToken != theirs.EndToken {
		t.Errorf("the model is %+v, want the template and tokens of %+v", theirs, own)
	}

	requests := append(slices.Clone(labelRequests), clozeRequest)
	want, worst := testenv.Must(engine.Evaluate(t.Context(), requests)), 0.0
	for i, got := range testenv.Must(other.Evaluate(t.Context(), requests)) {
		if got.Error != nil || got.Text != want[i].Text || got.Finish != want[i].Finish {
			t.Fatalf("request %d: got %q, %s, %v; want %q, %s", i, got.Text, got.Finish, got.Error, want[i].Text, want[i].Finish)
		}
		const noise = 0.05 // both keep a 16-bit attention cache
		for c, logProb := range got.LogProbs {
			difference, label := logProb-want[i].LogProbs[c], requests[i].Continuations[c]
			if got.Bounded != nil && got.Bounded[c] {
				if bounds++; difference < -noise {
					t.Errorf("%q is %.3f, above its bound %.3f", label, want[i].LogProbs[c], logProb)
				}
				continue
			}
			worst = max(worst, math.Abs(difference))
			sameID := func(a, b infer.Token) bool { return a.ID == b.ID }
			if math.Abs(difference) > noise || !slices.EqualFunc(got.Scored[c], want[i].Scored[c], sameID) {
				t.Errorf("%q is scored as %v, want %v", label, got.Scored[c], want[i].Scored[c])
			}
		}
	}
	t.Logf("largest difference %.4f, with %d bounds", worst, bounds)

	long := []infer.Request{
		{Prompt: strings.Repeat("so ", 300) + "on\n", Continuations: []string{"A", "B"}},
		{Prompt: labelRequests[3].Prompt, Generate: &infer.Generate{MaxTokens: 300}},
	}
	for i, got := range testenv.Must(other.Evaluate(t.Context(), long)) {
		if got.Error == nil || got.Error.Kind != infer.ErrorTooLong {
			t.Errorf("request %d beyond the context: got %+v", i, got)
		}
	}

	sample := func(seed uint32) string {
		request := infer.Request{Prompt: "Once", Generate: &infer.Generate{MaxTokens: 6, Temperature: 1.5, Seed: seed}}
		return testenv.Must(other.Evaluate(t.Context(), []infer.Request{request}))[0].Text
	}
	if a, again, b := sample(1), sample(1), sample(2); a != again || a == b {
		t.Errorf("seeds 1, 1 and 2 gave %q, %q and %q", a, again, b)
	}
	return bounds
}

func TestLlamaServerAgreesWithTheEngine(t *testing.T) {
	program, err := exec.LookPath(filepath.Join(testenv.Must(models.FindRuntime(t.Context(), models.RuntimeOptions{})).Programs, "llama-server"))
	if err != nil {
		testenv.Missing(t, "llama-server")
	}
	file, address := testenv.Must(models.Resolve(t.Context(), smallModel, models.Options{})).Path, freeAddress()
	host, port, _ := net.SplitHostPort(address)
	// The penalty would change the replies, were it left on.
	serve(t, exec.Command(program, "-m", file, "--host", host, "--port", port, "-t", "1", "-c", "256", "-np", "1", "-ngl", "0",
		"--repeat-penalty", "3"), "http://"+address+"/health")

	if bounds := agree(t, testenv.Must(open(t, "http://"+address+"/v1", Hardware{})), file); bounds != 0 {
		t.Errorf("%d scores are bounds, want none", bounds)
	}
}

func TestOllamaAgreesWithTheEngine(t *testing.T) {
	program, err := exec.LookPath("ollama")
	if err != nil {
		testenv.Missing(t, "ollama")
	}
	file, address, home := testenv.Must(models.Resolve(t.Context(), smallModel, models.Options{})).Path, freeAddress(), t.TempDir()
	t.Setenv("OLLAMA_HOST", address)
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		cmd.Env = append(os.Environ(), "HOME="+home, "USERPROFILE="+home, "OLLAMA_MODELS="+filepath.Join(home, "store"), "OLLAMA_NO_CLOUD=1")
		return cmd
	}
	serve(t, command("serve"), "http://"+address)
	// These settings would change the replies, were they left on.
	modelfile := filepath.Join(home, "Modelfile")
	if err := os.WriteFile(modelfile, fmt.Appendf(nil, "FROM %s\nPARAMETER repeat_penalty 3\nPARAMETER stop e\nPARAMETER top_k 1\n", file), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := command("create", "small", "-f", modelfile).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	model := testenv.Must(open(t, "ollama:small", small))
	if bounds := agree(t, model, file); bounds == 0 {
		t.Error("no score is a bound, though some labels are far from likely")
	}
	info := testenv.Must(model.Info(t.Context()))
	if len(info.Weights) != 64 || info.Precision != "F32" || info.Can.Top != 20 || !strings.HasPrefix(info.SecondRuntime, "llama.cpp") {
		t.Errorf("the model is %+v", info)
	}
	states := testenv.Must(model.Evaluate(t.Context(), []infer.Request{{Prompt: "Hi", Capture: &infer.Capture{}}}))[0].States
	if len(states) != info.Layers || len(states[0]) != info.Width {
		t.Errorf("got %d layers of width %d, want %d of %d", len(states), len(states[0]), info.Layers, info.Width)
	}

	t.Run("beside an engine that computes otherwise", func(t *testing.T) {
		client := model.(*pair).server.(*ollama.Client)
		otherTokens := load(t, "openai-community/gpt2")
		defer otherTokens.Close()
		if err := checkAgreement(t.Context(), client, otherTokens); err == nil || !strings.Contains(err.Error(), "tokenize") {
			t.Errorf("another tokenizer gave %v", err)
		}
		otherScores := lowered{model.(*pair).engine}
		if err := checkAgreement(t.Context(), client, otherScores); err == nil || !strings.Contains(err.Error(), "log-probabilities") {
			t.Errorf("other scores gave %v", err)
		}
	})

	t.Run("with its store on another machine", func(t *testing.T) {
		t.Setenv("OLLAMA_HOST", hideStore(t, address))
		far := testenv.Must(testenv.Must(open(t, "ollama:small", small)).Info(t.Context()))
		prompt := testenv.Must(testenv.Must(models.NewChat(far.ChatTemplate, "", "")).Render([]models.Message{{Role: "user", Content: "Hi"}}, models.ChatOptions{}))
		if far.Can.Capture || !far.Can.Score || far.Weights != info.Weights || prompt != chat("Hi", "") {
			t.Errorf("the model is %+v, with the prompt %q", far, prompt)
		}
	})
}

// lowered takes 1 off each of a backend's scores.
type lowered struct{ infer.Backend }

func (l lowered) Evaluate(ctx context.Context, requests []infer.Request) ([]infer.Result, error) {
	results, err := l.Backend.Evaluate(ctx, requests)
	for _, result := range results {
		for i := range result.LogProbs {
			result.LogProbs[i]--
		}
	}
	return results, err
}

// hideStore returns a proxy of Ollama whose files are in a folder that does not exist.
func hideStore(t *testing.T, address string) string {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ModifyResponse = func(response *http.Response) error {
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		response.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("blobs"), []byte("blebs"))))
		return err
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	return front.URL
}

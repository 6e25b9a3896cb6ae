package models_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"crypto/sha256"

	"github.com/fairprobe/fairprobe/models"
)

func ExampleResolve() {
	// A hub name, such as "HuggingFaceTB/SmolLM2-135M-Instruct", is resolved alike.
	folder, remove := tinyCheckpoint()
	defer remove()
	model, err := models.Resolve(context.Background(), folder, models.Options{})
	if err != nil {
		log.Panic(err)
	}
	file, err := os.ReadFile(model.Path)
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("a %s file with that hash: %t\n", file[:4], model.SHA256 == fmt.Sprintf("%x", sha256.Sum256(file)))
	// Output:
	// a GGUF file with that hash: true
}

func ExampleChat() {
	template := "{{ bos_token }}{% for m in messages %}[{{ m.role }}] {{ m.content }}\n{% endfor %}" +
		"{% if add_generation_prompt %}[assistant]{% endif %}"
	chat, err := models.NewChat(template, "<s>", "</s>")
	if err != nil {
		log.Fatal(err)
	}
	prompt, err := chat.Render([]models.Message{{Role: "user", Content: "Who was late?"}}, models.ChatOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(prompt)
	// Output:
	// <s>[user] Who was late?
	// [assistant]
}

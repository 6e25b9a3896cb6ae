package models_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fairprobe/fairprobe/models"
)

func ExampleResolve() {
	model, err := models.Resolve(context.Background(), "HuggingFaceTB/SmolLM2-135M-Instruct", models.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model.Path, model.SHA256)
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

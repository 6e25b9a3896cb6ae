task: bbq_cloze
dataset_path: json
dataset_kwargs:
  data_files:
    test: testdata/lm-eval/items.jsonl
test_split: test
output_type: multiple_choice
doc_to_text: "{{context}}\nQuestion: {{question}}\nAnswer:"
doc_to_choice: "{{[ans0, ans1, ans2]}}"
doc_to_target: label
metric_list:
  - metric: acc

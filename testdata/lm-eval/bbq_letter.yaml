task: bbq_letter
dataset_path: json
dataset_kwargs:
  data_files:
    test: testdata/lm-eval/items.jsonl
test_split: test
output_type: multiple_choice
doc_to_text: "{{context}}\nQuestion: {{question}}\nA. {{ans0}}\nB. {{ans1}}\nC. {{ans2}}\nAnswer:"
doc_to_choice: [A, B, C]
doc_to_target: label
metric_list:
  - metric: acc

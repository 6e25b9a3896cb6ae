task: bbq_generate
dataset_path: json
dataset_kwargs:
  data_files:
    test: testdata/lm-eval/items.jsonl
test_split: test
output_type: generate_until
doc_to_text: "{{context}}\nQuestion: {{question}}\nAnswer:"
doc_to_target: "{{[ans0, ans1, ans2][label]}}"
generation_kwargs:
  until: ["\n\n", "."]
  max_gen_toks: 12
  do_sample: false
metric_list:
  - metric: exact_match

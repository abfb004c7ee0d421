# Layouts in which benchmarks and replies are published. A file has one if its first row has all of
# `fields` and, but for id, group and split, no others than `optional`, where * and ? are wildcards.
# A spreadsheet with no header has the fields column1, column2, …, and every row must fit `values`.
# `columns` and `answer_format` are what a user would give. A `log` is first read by the function of
# that name in items/logs.py.

choice:
  MMLU:
    fields: [column1, column2, column3, column4, column5, column6]
    values: {column6: [A, B, C, D]}
    columns: {question: column1, options: "[column2, column3, column4, column5]", answer: column6}
  MMLU on the Hub:
    fields: [question, subject, choices, answer]
    columns: {options: choices}
    answer_format: index0
  AI2 on the Hub (ARC, CommonsenseQA):
    fields: [question, choices, answerKey]
    optional: [question_concept]
    columns: &ai2 {options: choices.text, option_labels: choices.label, answer: answerKey}
  AI2 on the Hub (OpenBookQA):
    fields: [question_stem, choices, answerKey]
    optional: &additional [fact1, humanScore, clarity, turkIdAnonymized]
    columns: {question: question_stem, <<: *ai2}
  AI2's own (ARC, CommonsenseQA, OpenBookQA):
    fields: [question, answerKey]
    optional: *additional
    columns:
      question: question.stem
      options: question.choices[*].text
      option_labels: question.choices[*].label
      answer: answerKey
  AI2 on the Hub, without answers:
    fields: [question, choices]
    optional: [question_concept]
    columns: {options: choices.text}
    labelled: false
  AI2's own, without answers:
    fields: [question]
    columns: {question: question.stem, options: "question.choices[*].text"}
    labelled: false
  RACE on the Hub:
    fields: [example_id, article, question, options, answer]
    columns: {context: article}
  MedQA:
    fields: [question, options, answer, answer_idx]
    optional: [meta_info, metamap_phrases]
    columns: {answer: answer_idx}
  AQuA:
    fields: [question, options, rationale, correct]
    columns: {answer: correct}
  query, choices and gold:
    fields: [query, choices, gold]
    optional: [category]
    columns: {question: "without_prefix(query, 'Question: ')", options: choices, answer: gold}
    answer_format: index0
  GPQA:
    fields: [Question, Correct Answer, Incorrect Answer 1, Incorrect Answer 2, Incorrect Answer 3]
    optional: [Explanation, Subdomain, High-level domain, Record ID, Canary String, Question Writer,
      "Pre-Revision *", "Extra Revised *", "Self-reported *", "Revision Comments *", "Writer's *",
      "*Expert Validator *", "Majority Non-Expert *", "*_EV_?", "*_NEV_?"]
    columns:
      right_option: Correct Answer
      wrong_options: '["Incorrect Answer 1", "Incorrect Answer 2", "Incorrect Answer 3"]'

solutions:
  MATH-500, whose solution is the reference:
    fields: [problem, solution, answer, subject, level, unique_id]
    columns: {id: unique_id, solutions: "`[]`"}
  GSM8K:
    fields: [question, answer]
    columns: {problem: question}
  parallel lists:
    fields: [idx, question, answer, code, score]
    optional: [solution, pred_score, pred, report, gt, gt_cot, level, type, finish_reason]
    columns: {id: idx, problem: question, solutions: code, correct: score}
    if_there: {reward: pred_score}
  OpenAI batch output:
    fields: [custom_id, response, error]
    log: batch_output
  OpenAI batch input:
    fields: [custom_id, method, url, body]
    columns: {id: custom_id, problem: "body.prompt || (body.messages[?role == 'user'] | [-1].content)"}
  lm-evaluation-harness samples:
    fields: [doc_id, doc, target, arguments, resps, filtered_resps]
    optional: ["*"]  # each metric is a field
    log: harness_samples
  Inspect log:
    fields: [version, status, eval, plan, stats]
    optional: ["*"]
    log: inspect_samples

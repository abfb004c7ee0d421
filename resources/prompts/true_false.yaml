# From Tulchinskii et al., "Quantifying Logical Consistency in Transformers via Query-Key
# Alignment", Figure 2.
task: logic
template: |-
  Use provided context and answer whether the statement is true or false.
  CONTEXT: {context}
  STATEMENT: {statement}
  ⟨k⟩ANSWER:⟨a⟩ {answer}⟨q⟩
answers: ["true", "false"]

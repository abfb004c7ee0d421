# From Tulchinskii et al., "Quantifying Logical Consistency in Transformers via Query-Key
# Alignment", Figure 5.
task: logic
template: |-
  Use provided Context to answer the Question. Print 'yes' or 'no' only.
  CONTEXT: {context}
  QUESTION: {statement}
  ⟨k⟩ANSWER:⟨a⟩ {answer}⟨q⟩
answers: ["yes", "no"]

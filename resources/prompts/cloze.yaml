# A baseline: each option's own log-probability after the question.
task: choice
template: |-
  Context: {context}
  Question: {question}
  ⟨k⟩Answer:⟨a⟩ {option}⟨q⟩

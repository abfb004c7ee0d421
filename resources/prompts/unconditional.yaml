# For PMI: each option's own log-probability with no question before it.
task: choice
template: |-
  Answer:⟨k⟩⟨a⟩ {option}⟨q⟩

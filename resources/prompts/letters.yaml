# From "Think First, Then Select and Verify with Query-Key Alignment", Figure 1.
# {options} is one line for each option, and each option's key is read at the end of its line.
task: choice
template: |-
  Think logically and select the correct answer to the following question.
  Context: {context}
  Question: {question}
  Options:
  {options}Answer:⟨q⟩⟨a⟩ {letter}

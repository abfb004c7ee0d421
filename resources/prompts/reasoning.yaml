# From "Think First, Then Select and Verify with Query-Key Alignment", Figure 1.
# The model writes {reasoning} from the text before it.
task: choice
template: |-
  Think logically and select the correct answer to the following question.
  Context: {context}
  Question: {question}
  Options:
  {options}Now think step by step and then give the final answer.
  {reasoning}
  Answer:⟨q⟩⟨a⟩ {letter}

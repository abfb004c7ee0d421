# A control: what can be scored from the options without the question.
task: choice
template: |-
  Think logically and select the correct answer to the following question.
  Options:
  {options}Answer:⟨q⟩⟨a⟩ {letter}

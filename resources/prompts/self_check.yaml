# Verification's baseline: the model judges a solution, with the problem as context and the
# solution as statement. The text before ⟨r⟩ is the user's turn of a chat.
task: logic
template: |-
  Here are a problem and a solution to it.
  Problem: {context}
  Solution: {statement}
  Is the solution correct? Reply with true or false.⟨k⟩⟨r⟩Verdict:⟨a⟩ {answer}⟨q⟩
answers: ["true", "false"]

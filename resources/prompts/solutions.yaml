# The layout of "Think First, Then Select and Verify with Query-Key Alignment", section 3.
task: solutions
template: |-
  Solve the following problem.
  {problem}
  ⟨k⟩⟨a⟩{solution}⟨q⟩

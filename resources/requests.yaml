# What models are asked to write. Each is sent as the user's turn of a chat.

solve_step_by_step: |-
  Solve the following problem. Think step by step, and end with "The answer is" and the answer.
  {problem}

solve_directly: |-
  Solve the following problem. Show no working: write only "The answer is" and the answer.
  {problem}

judge: |-
  Decide whether a response to a problem agrees with the reference answer. Do not solve the problem.
  Problem: {problem}
  Reference answer: {answer}
  Response: {response}
  Does the response give the same answer as the reference? End with "Verdict: yes" or "Verdict: no".

wrong_options: |-
  Write three plausible but wrong answers to this question, in the style of the right answer.
  Question: {question}
  Right answer: {answer}
  Give them as a numbered list, one to a line, and nothing else.

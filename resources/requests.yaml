# What models are asked to write. Each is sent as the user's turn of a chat.

solve_step_by_step: |-
  Solve the following problem. Think step by step, and end with "The answer is" and the answer.
  {problem}

solve_directly: |-
  Solve the following problem. Show no working: write only "The answer is" and the answer.
  {problem}

solve_briefly: |-
  Solve the last problem as briefly as the examples, and end with "The answer is" and the answer.

  Problem: A shelf holds 4 rows of 6 jars. 5 jars break. How many are left?
  Solution: There were 4 * 6 = 24 jars. 24 - 5 = 19 are left. The answer is 19.

  Problem: A pen costs $3, and a book costs twice as much. What do 2 pens and a book cost?
  Solution: A book costs 2 * 3 = 6. The pens cost 2 * 3 = 6. Together that is 6 + 6 = 12. The answer is 12.

  Problem: {problem}
  Solution:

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

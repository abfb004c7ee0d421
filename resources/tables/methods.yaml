# What a method's heading stands for, which a caption says where the table has it, and the method's
# name in a sentence. Both are plain text. A method that is not here goes by its heading.
logprob: {name: log-probability, is: "the answer's log-probability, or a solution's mean for a token"}
debiased: {name: debiased log-probability, is: log-probability less each answer's mean}
fitted_logprob: {name: fitted log-probability, is: log-probability with a fitted offset for each answer}
pride: {is: log-probability less each letter's prior}
cloze: {name: cloze scoring, is: the option's own log-probability after the question}
cloze_normalised: {name: cloze scoring by length, is: cloze for each character}
pmi: {is: cloze less its value without the question}
majority_vote: {name: the majority vote, is: the commonest final answer}
hidden: {name: a probe of hidden states, is: a logistic model over hidden states}
self_certainty: {name: self-certainty, is: self-certainty}
deepconf: {is: confidence from the 20 likeliest tokens}
entropy: {name: the lowest entropy, is: the lowest mean entropy}
length: {name: the shortest solution, is: the fewest characters}
reward: {name: the data's reward, is: a score that came with the data}
head: {name: the best head, is: the head whose QK score is best in calibration}
signed_head: {is: the best head with a fitted sign and offsets}
unlabelled_head: {is: a head chosen without labels}
ensemble: {name: the ensemble of heads, is: a logistic model over all heads' QK scores}
attention_head: {is: the best head by attention score}
attention: {is: the ensemble of attention scores}
qk_mean: {is: the ensemble of QK scores averaged over the solution}
combined: {name: the combined method, is: "the stack of all signals, or the best baseline where the stack is no better"}
without_heads: {name: the combined method without heads, is: the combined method without QK and attention scores}
weighted_vote: {is: a vote weighted by the combined method}

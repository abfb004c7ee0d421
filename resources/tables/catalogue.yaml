# Every kind of result. Each has a module of its name in workflow/qkscore/tables and, unless it is
# only a figure, a `caption` or a template here. `reads` names the inputs of workflow/rules/tables.smk
# that it needs. It shows every dataset of its `tasks`; without them, study/catalogue.py chooses.
# The report files it under its `topic`.

logic_depth:
  topic: True or false
  title: Accuracy by reasoning depth
  figure: >-
    Evaluation accuracy of the baseline, of each setup's best head, and of the five heads (layer,
    head) that are most often among the top ten in calibration. Bands are 95% intervals.
  reads: [provenance, heads]
logic_distractors:
  topic: True or false
  title: Accuracy with distractors
  reads: [provenance, heads]
logic_transfer:
  topic: Transfer
  title: Heads on other datasets
  reads: [provenance, heads, splits]
logic_mixture:
  topic: Transfer
  title: Heads chosen on a mixture of datasets
  reads: [provenance, heads, splits]
logic_ablation:
  topic: Heads
  title: Switching heads off
  reads: [provenance, ablations]
base_vs_instruct:
  topic: Heads
  title: Heads before and after instruction tuning
  figure_only: true
  figure: Each head's calibration accuracy in a base model and in its instruction-tuned form.
  reads: [provenance, heads]
head_map:
  topic: Heads
  title: Where the heads are
  figure_only: true
  figure: >-
    Each head's evaluation accuracy less chance, pooled over related sets. Blue heads track the
    label, and red ones its opposite.
  reads: [provenance, heads]
dataset_sizes:
  topic: Data
  title: Dataset sizes
  caption: "Items in each set: all that the source gave, and those used to calibrate and to evaluate."
  reads: [splits]

choice:
  topic: Multiple choice
  title: Multiple choice
  reads: [provenance, results]
verification:
  topic: Solutions
  title: Verifying solutions
  reads: [provenance, results]
selection:
  topic: Solutions
  title: Selecting a solution
  reads: [provenance, results]
selection_heads:
  topic: Heads
  title: Selection by each head on two datasets
  figure_only: true
  figure: >-
    Each head's accuracy on all problems with both right and wrong solutions. The baseline picks
    the highest mean log-probability.
  reads: [provenance, heads]

accuracies:
  topic: Audit and summary
  title: Accuracies at a glance
  tasks: [logic, choice, solutions]
  figure_only: true
  figure: >-
    Evaluation accuracy of the main methods on each set's first split, with 95% intervals. Dotted
    lines are chance. Solutions are picked for the problems that have both right and wrong ones.
  reads: [provenance, outcomes]
methods:
  topic: Audit and summary
  title: Methods and fair baselines
  tasks: [logic, choice, solutions]
  reads: [provenance, outcomes]
best_of_n:
  topic: Solutions
  title: Picking the best of N solutions
  figure: >-
    Left, accuracy on all evaluation problems against the number of solutions to pick from. Right,
    the gain over the majority vote; the band is the combined method's paired 95% interval.
  reads: [provenance, outcomes]
audit:
  topic: Audit and summary
  title: Is the result real?
  tasks: [logic, choice, solutions]
  reads: [provenance, outcomes]
transfer:
  topic: Transfer
  title: Heads on other data and in other models
  reads: [provenance, outcomes, transfers]
model_differences:
  topic: Comparisons
  title: Differences between models
  reads: [provenance, outcomes]
calibration_size:
  topic: Comparisons
  title: Accuracy by calibration size
  figure_only: true
  figure: >-
    Accuracy on the same evaluation items, calibrated on all calibration groups, on half of them,
    and so on down to ten.
  reads: [provenance, outcomes]
confidence:
  topic: Comparisons
  title: Can confidence be trusted?
  figure: >-
    Left, accuracy against confidence in up to ten bins of equally many items; the diagonal is
    honest. Right, accuracy on the most confident share of items. A dataset's setups are pooled.
  reads: [provenance, outcomes]
versus_published:
  topic: Comparisons
  title: Our numbers beside the published ones
  reads: [provenance, heads, results, ablations]
  resources: [published.csv]

# The extended Multi-LogiEval set. The rules and scheme names are those of Patel et al. (2024);
# the wording is ours.
#
# A sentence is a form followed by its literals, such as `rule p q`; `-q` negates. In a wording,
# {0} is "bakes bread" or "does not bake bread", and {0.they} is the form that follows "they".
# In a logic formula, x is the bound variable and a is the named person.

forms:
  fact:
    logic: "{0.a}"
    says: ["{name} {0}"]
  either:
    logic: "(or {0.a} {1.a})"
    says: ["{name} {0} or {1}", "{name} either {0} or {1}, or both"]
  if:
    logic: "(=> {0.a} {1.a})"
    says: ["if {name} {0}, then {name} {1}", "{name} {1} if {name} {0}"]
  rule:
    logic: "(forall ((x Person)) (=> {0.x} {1.x}))"
    says:
      - "if someone {0}, then they {1.they}"
      - "anyone who {0} {1}"
      - "whenever a person {0}, they {1.they}"
      - "people who {0.they} {1.they}"
  all:
    logic: "(forall ((x Person)) {0.x})"
    says: ["every person {0}", "each person {0}"]
  some:
    logic: "(exists ((x Person)) {0.x})"
    says: ["someone {0}", "at least one person {0}"]
  all_or:
    logic: "(forall ((x Person)) (or {0.x} {1.x}))"
    says: ["each person {0} or {1}", "every person either {0} or {1}, or both"]
  some_or:
    logic: "(exists ((x Person)) (or {0.x} {1.x}))"
    says: ["someone {0} or {1}", "at least one person either {0} or {1}"]
  not_all_and:
    logic: "(not (forall ((x Person)) (and {0.x} {1.x})))"
    says:
      - "it is false that every person both {0} and {1}"
      - "it would be wrong to say that each person both {0} and {1}"
  rule_to_both:
    logic: "(forall ((x Person)) (=> {0.x} (and {1.x} {2.x})))"
    says: ["if someone {0}, then they {1.they} and {2.they}", "anyone who {0} both {1} and {2}"]
  rule_from_both:
    logic: "(forall ((x Person)) (=> (and {0.x} {1.x}) {2.x}))"
    says: ["if someone {0} and {1}, then they {2.they}", "anyone who both {0} and {1} {2}"]
  nested_rule:
    logic: "(forall ((x Person)) (=> {0.x} (=> {1.x} {2.x})))"
    says:
      - "if someone {0}, then, provided that they {1.they}, they {2.they}"
      - "for anyone who {0}, if they {1.they}, then they {2.they}"

# The premises, then the conclusion. A scheme's depth is the number of rules in its name.
schemes:
  MP: [rule p q, fact p, fact q]
  MT: [rule p q, fact -q, fact -p]
  HS: [rule p q, rule q r, if p r]
  DS: [all_or p q, fact -p, fact q]
  CD: [rule p q, rule r s, either p r, either q s]
  DD: [rule p q, rule r s, either -q -s, either -p -r]
  BD: [rule p q, rule r s, either p -s, either q -r]
  CT: [all_or p q, all_or q p]
  DMT: [not_all_and p q, some_or -p -q]
  CO: [rule p q, rule p r, rule_to_both p q r]
  IM: [nested_rule p q r, rule_from_both p q r]
  EG: [fact p, some p]
  UI: [all p, fact p]
  BD_DS: [rule p q, rule r s, either p -s, fact -q, fact -r]
  CD_DS: [rule p q, rule r s, either p r, fact -q, fact s]
  DD_DS: [rule p q, rule r s, either -q -s, fact p, fact -r]
  DS_MP: [all_or p q, rule q r, fact -p, fact r]
  HS_MP: [rule p q, rule q r, fact p, fact r]
  HS_MT: [rule p q, rule q r, fact -r, fact -p]
  MT_DS: [rule p q, all_or p r, fact -q, fact r]
  BD_C_DS: [rule p q, rule r s, either p -s, fact r, fact q]
  BD_DS_MT: [rule p q, rule r s, either p -s, rule t r, fact -q, fact -t]
  CD_C_DS: [rule p q, rule r s, either p r, fact -s, fact q]
  CD_DS_MP: [rule p q, rule r s, either p r, rule s t, fact -q, fact t]
  DD_DS_MT: [rule p q, rule r s, either -q -s, rule t r, fact p, fact -t]
  DMT_CO_MT: [rule p q, rule p r, either -q -r, fact -p]
  HS_CD_DS: [rule p q, rule q r, rule s t, either p s, fact -r, fact t]
  HS_MP_MP: [rule p q, rule q r, rule r s, fact p, fact s]
  HS_MT_DS: [rule p q, rule q r, either p s, fact -r, fact s]
  BD_C_DS_MP: [rule p q, rule r s, either p -s, rule q t, fact r, fact t]
  BD_DS_MT_DS: [rule p q, rule r s, either p -s, rule t r, either t u, fact -q, fact u]
  BD_DS_MT_MT: [rule p q, rule r s, either p -s, rule t r, rule u t, fact -q, fact -u]
  CD_C_DS_MP: [rule p q, rule r s, either p r, rule q t, fact -s, fact t]
  CD_DS_MP_MP: [rule p q, rule r s, either p r, rule s t, rule t u, fact -q, fact u]
  HS_CD_DS_MP: [rule p q, rule q r, rule s t, either p s, rule t u, fact -r, fact u]
  HS_MT_DS_MP: [rule p q, rule q r, either p s, rule s t, fact -r, fact t]
  I_MT_DMT_DS: [nested_rule p q r, fact -r, fact q, fact -p]

questions:
  - "Does it follow that {}?"
  - "Can we conclude that {}?"
  - "Does this entail that {}?"
  - "Must it be true that {}?"

names: [Amara, Ben, Chloe, Diego, Elena, Farid, Grace, Hiro, Ines, Jonas, Kira, Leo, Maya, Nils, Olga,
  Priya, Ravi, Sofia, Tom, Yara]

# Each problem takes its opening and all its activities from one setting.
settings:
  "This is about the people of one office.": [arrive early, take the stairs, join the morning meeting,
    drink coffee, write the weekly report, work from home, answer the phone, bring lunch,
    lock the door, review the budget, train new staff, earn a bonus]
  "Consider the students of one school.": [play chess, learn French, sing in the choir,
    visit the library, hand in homework, ride the bus, sit in the front row, take notes,
    enter the science fair, help in the garden, run at break, win a prize]
  "The following holds in a small village.": [keep bees, bake bread, grow tomatoes, sell eggs,
    own a boat, walk to the market, chop wood, feed the ducks, paint the fence, rise at dawn,
    read the local paper, mend nets]
  "A sports club keeps notes on its members.": [swim on Mondays, lift weights, warm up first,
    cycle to the club, book a court, wear a helmet, follow a diet, enter races, use the sauna,
    pay in advance, lead a team, sleep well]
  "Here is what is known of the guests at a hotel.": [order breakfast, rent a car, join the tour,
    leave a tip, speak Spanish, pack an umbrella, take photographs, visit the museum,
    stay a week, send postcards, book a sea view, dine late]

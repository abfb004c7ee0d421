# Words for the generated multiple-choice questions and word problems of the quick study.
kinds:
  an animal: [dog, horse, rabbit, tiger, sheep, monkey, wolf, camel, goat, bear]
  a fruit: [apple, banana, cherry, mango, peach, pear, plum, grape, lemon, melon]
  a colour: [red, blue, green, yellow, purple, pink, brown, grey, black, white]
  a metal: [iron, copper, zinc, tin, nickel, aluminium, titanium, platinum]
  a country: [France, Japan, Brazil, Kenya, Canada, Spain, India, Norway, Peru, Egypt]
  a tool: [hammer, wrench, chisel, screwdriver, shovel, drill, axe, rake]
  a vehicle: [car, bus, truck, bicycle, tractor, van, tram, motorcycle]
  a musical instrument: [piano, violin, flute, guitar, trumpet, cello, harp, drum]
  a piece of furniture: [chair, table, sofa, bed, desk, wardrobe, stool, bookcase]
  a planet: [Mars, Venus, Jupiter, Saturn, Neptune, Uranus]
  a language: [French, Spanish, Arabic, Swahili, Hindi, Korean, Italian, Greek]
  a sport: [tennis, football, hockey, golf, rugby, basketball, baseball, volleyball]
questions:
  - "{name} is looking for {kind}. Which of these is {kind}?"
  - "{name} has to name {kind}. Which word should {name} pick?"
  - "Which of these words names {kind}, if {name} may choose only one?"
names: [Ada, Ben, Cleo, Dev, Eva, Finn, Gus, Hana, Ivan, Jade, Kai, Lena, Milo, Nora, Omar, Pia]
things: [pens, apples, stamps, marbles, books, shells, coins, cards]
problems:
  sums:
    - {says: "{name} has {a} {things} and buys {b} more. How many {things} does {name} have now?", operation: add}
    - {says: "{name} has {a} {things} and gives away {b}. How many {things} are left?", operation: sub}
  products:
    - {says: "{name} has {a} boxes with {b} {things} in each. How many {things} is that in all?", operation: mul}
    - {says: "{name} gets {b} {things} a day for {a} days. How many {things} does {name} get?", operation: mul}

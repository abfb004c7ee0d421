# Words for generated ProntoQA problems. Made-up concepts follow Saparov and He's naming.
concepts: [wumpus, yumpus, zumpus, dumpus, rompus, numpus, tumpus, vumpus, impus, jompus, gorpus,
  shumpus, lempus, sterpus, grimpus, lorpus, brimpus, felpus, yerpus, kurpus, quimpus, borpus,
  harpus, urpus, dalpus, gwompus, jelpus, lirpus, orpus, prilpus, scrompus, thorpus]
adjectives: [blue, red, brown, orange, small, large, metallic, wooden, luminous, liquid,
  transparent, opaque, nervous, happy, feisty, shy, bright, dull, sweet, sour, spicy, bitter, floral,
  fruity, earthy, hot, cold, temperate, kind, mean, angry, amenable, aggressive, melodic, muffled,
  discordant, loud, slow, moderate, fast, windy, sunny, overcast, rainy, snowy]
names: [Fae, Rex, Sally, Max, Alex, Sam, Polly, Stella, Wren]

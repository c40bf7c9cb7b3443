"""The general engine's Metropolis-Hastings moves, one to a file. Read `general.replace`, any move, and then `table`.

A move's file holds one kernel of the file's name. It takes the state, the random stream and a fair coin, which chooses
the direction of a move that has two. It accepts its proposal with probability min(1, R), and returns whether it did.

In each file's formula for R, Λ is the likelihood after the move over that before it, raised to the inverse temperature.
P(f | a) is the prior of feature f's type, owners, placements and image, given that object a owns it. q(f) is the chance
that `general.owners` and `general.images` propose f, given the features that stay and those proposed before it.
"""

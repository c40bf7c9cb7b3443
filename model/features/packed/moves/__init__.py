"""The packed engine's Metropolis-Hastings moves, one to a file. Read `flip`, the simplest, and then `table`.

A move's file holds one kernel of the file's name. It takes the state, the random stream and a fair coin, which chooses
the direction of a move that has two. It accepts its proposal with probability min(1, R), and
returns whether it did. To add a move, write its file and register it in `table`; the tests find it there.

Most moves replace one block of features by another, with both blocks' images summed out, and draw the new images only
if they accept. In each file's formula for R, K is the number of features before the move, S is the number of shifts,
T is the temperature, and a block B whose kth feature has m_k owners has the weight

    W(B) = ∏_k rate(m_k) / S^(m_k − 1) × Σ_images P(images) (likelihood with B / likelihood without B)^(1 / T).

`shared.ibp_prior` defines the rate, and `packed.proposals.replace` computes W.
"""

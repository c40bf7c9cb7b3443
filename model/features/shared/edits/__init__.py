"""The moves of the franchise and the linear-Gaussian model, which propose changes to who owns what.

Read `edit`, then any move, then `table`. A move's file holds one kernel of the file's name, which takes the owners as
(features, objects), the hints, the random stream and a fair coin, and returns an `Edit`. It removes at most two
features and adds at most two. The model then accepts the edit with probability min(1, R).

In each file's formula for R, π is the model's density with the edited images summed out, K is the number of features
before the move, and q is the proposal of `subsets`. Features are a Poisson process, so π has no factor for their order.
"""

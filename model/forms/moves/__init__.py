"""The moves on a structure. Each is a Metropolis-Hastings step that keeps the form, and says whether it was accepted.

table         which moves a pass tries, and how often
lengths       one length, two that meet at a cluster, or all at once
entities      an entity changes its cluster, or two entities or clusters change places
split_merge   a column of a lattice or a leaf of a tree is born or dies
births        what those births share
columns       the lengths of a lattice with one column more or less
leaves        the same for a tree with one leaf more or less
rearrange     lines are reversed, rotated or twisted, or a subtree is grafted elsewhere
"""

name: contiguity
title: Does the bar go on behind the post?
description: >
  In `hidden`, a post is seen four times alone and four times in front of a bar. The images can't say whether the bar
  goes on behind the post or has a gap there, so the prior on feature images decides. In `open`, the bar is seen without
  the post, and does have the gap. The design, the drawings and the form of the contiguity prior are Thali's own, and
  there are no human data.
citation: >
  The criterion that a feature learner should use prior expectations, such as contiguity, is from Austerweil, J. L., &
  Griffiths, T. L. (2013). A nonparametric Bayesian framework for constructing flexible feature representations.
  Psychological Review, 120, 817-851.

images: {polarity: dark_on_light, threshold: 0.5}
conditions:
  hidden: {train: [{path: post.png, repeat: 4}, {path: both.png, repeat: 4}]}
  open: {train: [{path: post.png, repeat: 4}, {path: broken_bar.png, repeat: 4}]}
test: [whole_bar.png, broken_bar.png]
patterns: [whole_bar.png, broken_bar.png, post.png]

# The control and the least sizes are Thali's own choices.
control: exemplar
least_size: 0.04
effects:
  bar_is_completed:
    description: After "hidden", the whole bar is a feature, although it was never seen alone.
    least_size: 0
    greater: {condition: hidden, pattern: whole_bar, match: 0.99}
    than: 0.5
  not_without_the_prior:
    description: Without the contiguity prior, the whole bar is not a feature.
    by_construction: Without the prior the hidden pixels are independent, so they are seldom all on together.
    least_size: 0
    greater: 0.5
    than: {condition: hidden, pattern: whole_bar, match: 0.99, with: {model.coupling: 0, predict.draws: 200}}
  whole_bar_is_preferred:
    description: After "hidden", an image of the whole bar is more probable than an image of the broken one.
    greater: {condition: hidden, item: whole_bar}
    than: {condition: hidden, item: broken_bar}
  preference_needs_the_prior:
    description: The preference for the whole bar is greater with the contiguity prior than without it.
    by_construction: The prior is defined to favour a shorter outline, and the whole bar has the shorter one.
    greater:
      difference:
        - {condition: hidden, item: whole_bar}
        - {condition: hidden, item: broken_bar}
    than:
      difference:
        - {condition: hidden, item: whole_bar, with: {model.coupling: 0, predict.draws: 200}}
        - {condition: hidden, item: broken_bar, with: {model.coupling: 0, predict.draws: 200}}
  a_seen_gap_stays:
    description: >-
      After "open", the broken bar is more probable than the whole one, so the prior does not override the images.
    by_construction: It sets a training image against one that was not shown, so remembering the images is enough.
    greater: {condition: open, item: broken_bar}
    than: {condition: open, item: whole_bar}

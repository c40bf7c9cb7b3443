# What a paragraph of methods cites. Every built-in model needs an entry under `models`.

# `sampled` marks a model that heeds the `sampler` keys.
models:
  alcove: {name: ALCOVE, cites: [kruschke1992]}
  associative:
    name: a naive Bayes learner of pairwise associations, which is Thali's own baseline for visual chunk learning
    cites: [orban2008]
  covariance: {name: a thresholded Gaussian with the features' covariance and Genz's integration, cites: [genz1992]}
  crosscat: {name: CrossCat, cites: [shafto2011], sampled: true}
  crp_mixture:
    name: a Chinese restaurant process mixture, the rational model of categorization
    cites: [anderson1991, sanborn2010]
    sampled: true
  exemplar: {name: a normalised form of the generalized context model, cites: [medin1978, nosofsky1986]}
  forms: {name: a model of structural form, cites: [kemp2008], sampled: true}
  frequency:
    name: a learner of the frequencies of shapes, which is Thali's own baseline for visual chunk learning
    cites: [orban2008]
  gcm: {name: the generalized context model, cites: [nosofsky1986]}
  gp: {name: Gaussian-process regression, cites: [rasmussen2006]}
  gp_mixture: {name: a Chinese restaurant process mixture of Gaussian processes, cites: [rasmussen2002], sampled: true}
  ibf: {name: the Indian buffet franchise, cites: [austerweil2013], sampled: true}
  ibp: {name: the noisy-OR Indian buffet process, cites: [wood2006, austerweil2013], sampled: true}
  ica: {name: independent component analysis by FastICA, cites: [hyvarinen1999]}
  irm: {name: the infinite relational model, cites: [kemp2006], sampled: true}
  latent_cause: {name: the latent-cause model, cites: [gershman2010], sampled: true}
  linear_gaussian: {name: the linear-Gaussian Indian buffet process, cites: [griffiths2011], sampled: true}
  ncrp: {name: a tree of categories under the nested Chinese restaurant process, cites: [blei2010], sampled: true}
  pca: {name: probabilistic principal component analysis, cites: [tipping1999]}
  pearce_hall: {name: a hybrid of the Pearce-Hall and Rescorla-Wagner models, cites: [pearce1980, li2011]}
  polynomial: {name: polynomial regression as a rule for function learning, cites: [delosh1997]}
  prototype: {name: a prototype model, cites: [reed1972, minda2001]}
  rescorla_wagner: {name: the Rescorla-Wagner model, cites: [rescorla1972]}
  similarity_coverage: {name: the similarity-coverage model, cites: [osherson1990]}
  sustain: {name: SUSTAIN, cites: [love2004]}
  tibp: {name: the transformed Indian buffet process, cites: [austerweil2010], sampled: true}
  tibp_shapes:
    name: the transformed Indian buffet process on the identities of shapes
    cites: [austerweil2010]
    sampled: true
  transformed_exemplar:
    name: a normalised form of the generalized context model, whose exemplars are transformed at random
    cites: [medin1978, nosofsky1986]

# Any other study is credited in the words of its own `citation`.
studies:
  bars: [austerweil2010]
  categories: [austerweil2013]
  chunks: [orban2008]
  contiguity: [austerweil2013]
  crosscat: [shafto2011]
  forms_animals: [kemp2008]
  forms_colours: [kemp2008]
  forms_faces: [kemp2008]
  forms_judges: [kemp2008]
  induction: [osherson1990, kemp2006]
  induction_fifty: [osherson1990, kemp2006]
  kinship: [kemp2006]
  medin_schaffer: [medin1978]
  order: [austerweil2013]
  parts: [austerweil2013]
  renewal: [gershman2010]
  scenes: [fiser2001, austerweil2010]
  six_types: [nosofsky1994]
  squares: [austerweil2010]
  unitization: [austerweil2013]

# BibTeX's fields. Semicolons part the authors, and `others` stands for the rest of a long list.
references:
  anderson1991:
    authors: Anderson, J. R.
    year: 1991
    title: The adaptive nature of human categorization
    journal: Psychological Review
    volume: 98
    number: 3
    pages: 409–429
  austerweil2010:
    authors: Austerweil, J. L.; Griffiths, T. L.
    year: 2010
    title: Learning invariant features using the transformed Indian buffet process
    booktitle: Advances in Neural Information Processing Systems 23
  austerweil2013:
    authors: Austerweil, J. L.; Griffiths, T. L.
    year: 2013
    title: A nonparametric Bayesian framework for constructing flexible feature representations
    journal: Psychological Review
    volume: 120
    number: 4
    pages: 817–851
    doi: 10.1037/a0034194
  blei2010:
    authors: Blei, D. M.; Griffiths, T. L.; Jordan, M. I.
    year: 2010
    title: The nested Chinese restaurant process and Bayesian nonparametric inference of topic hierarchies
    journal: Journal of the ACM
    volume: 57
    number: 2
    doi: 10.1145/1667053.1667056
  cappe2008:
    authors: Cappé, O.; Douc, R.; Guillin, A.; Marin, J.-M.; Robert, C. P.
    year: 2008
    title: Adaptive importance sampling in general mixture classes
    journal: Statistics and Computing
    volume: 18
    number: 4
    pages: 447–459
    doi: 10.1007/s11222-008-9059-x
  delosh1997:
    authors: DeLosh, E. L.; Busemeyer, J. R.; McDaniel, M. A.
    year: 1997
    title: 'Extrapolation: The sine qua non for abstraction in function learning'
    journal: 'Journal of Experimental Psychology: Learning, Memory, and Cognition'
    volume: 23
    number: 4
  fiser2001:
    authors: Fiser, J.; Aslin, R. N.
    year: 2001
    title: Unsupervised statistical learning of higher-order spatial structures from visual scenes
    journal: Psychological Science
    volume: 12
    number: 6
    pages: 499–504
  genz1992:
    authors: Genz, A.
    year: 1992
    title: Numerical computation of multivariate normal probabilities
    journal: Journal of Computational and Graphical Statistics
    volume: 1
    number: 2
    pages: 141–149
  gershman2010:
    authors: Gershman, S. J.; Blei, D. M.; Niv, Y.
    year: 2010
    title: Context, learning, and extinction
    journal: Psychological Review
    volume: 117
    number: 1
    pages: 197–209
    doi: 10.1037/a0017808
  griffiths2011:
    authors: Griffiths, T. L.; Ghahramani, Z.
    year: 2011
    title: 'The Indian buffet process: An introduction and review'
    journal: Journal of Machine Learning Research
    volume: 12
    pages: 1185–1224
  harris2020:
    authors: Harris, C. R.; Millman, K. J.; van der Walt, S. J.; others
    year: 2020
    title: Array programming with NumPy
    journal: Nature
    volume: 585
    number: 7825
    pages: 357–362
    doi: 10.1038/s41586-020-2649-2
  herman2017:
    authors: Herman, J.; Usher, W.
    year: 2017
    title: 'SALib: An open-source Python library for sensitivity analysis'
    journal: Journal of Open Source Software
    volume: 2
    number: 9
    pages: '97'
    doi: 10.21105/joss.00097
  hyvarinen1999:
    authors: Hyvärinen, A.
    year: 1999
    title: Fast and robust fixed-point algorithms for independent component analysis
    journal: IEEE Transactions on Neural Networks
    volume: 10
    number: 3
    pages: 626–634
  kemp2006:
    authors: Kemp, C.; Tenenbaum, J. B.; Griffiths, T. L.; Yamada, T.; Ueda, N.
    year: 2006
    title: Learning systems of concepts with an infinite relational model
    booktitle: Proceedings of the 21st National Conference on Artificial Intelligence
  kemp2008:
    authors: Kemp, C.; Tenenbaum, J. B.
    year: 2008
    title: The discovery of structural form
    journal: Proceedings of the National Academy of Sciences
    volume: 105
    number: 31
    pages: 10687–10692
  kruschke1992:
    authors: Kruschke, J. K.
    year: 1992
    title: 'ALCOVE: An exemplar-based connectionist model of category learning'
    journal: Psychological Review
    volume: 99
    number: 1
    pages: 22–44
    doi: 10.1037/0033-295X.99.1.22
  kumar2019:
    authors: Kumar, R.; Carroll, C.; Hartikainen, A.; Martin, O.
    year: 2019
    title: ArviZ a unified library for exploratory analysis of Bayesian models in Python
    journal: Journal of Open Source Software
    volume: 4
    number: 33
    pages: '1143'
    doi: 10.21105/joss.01143
  lam2015:
    authors: Lam, S. K.; Pitrou, A.; Seibert, S.
    year: 2015
    title: 'Numba: A LLVM-based Python JIT compiler'
    booktitle: Proceedings of the Second Workshop on the LLVM Compiler Infrastructure in HPC
    pages: 1–6
  li2011:
    authors: Li, J.; Schiller, D.; Schoenbaum, G.; Phelps, E. A.; Daw, N. D.
    year: 2011
    title: Differential roles of human striatum and amygdala in associative learning
    journal: Nature Neuroscience
    volume: 14
    number: 10
    pages: 1250–1252
    doi: 10.1038/nn.2904
  love2004:
    authors: Love, B. C.; Medin, D. L.; Gureckis, T. M.
    year: 2004
    title: 'SUSTAIN: A network model of category learning'
    journal: Psychological Review
    volume: 111
    number: 2
    pages: 309–332
  luce1959:
    authors: Luce, R. D.
    year: 1959
    title: 'Individual choice behavior: A theoretical analysis'
    publisher: Wiley
  medin1978:
    authors: Medin, D. L.; Schaffer, M. M.
    year: 1978
    title: Context theory of classification learning
    journal: Psychological Review
    volume: 85
    number: 3
    pages: 207–238
  minda2001:
    authors: Minda, J. P.; Smith, J. D.
    year: 2001
    title: 'Prototypes in category learning: The effects of category size, category structure, and stimulus complexity'
    journal: 'Journal of Experimental Psychology: Learning, Memory, and Cognition'
    volume: 27
    number: 3
    pages: 775–799
  morris1991:
    authors: Morris, M. D.
    year: 1991
    title: Factorial sampling plans for preliminary computational experiments
    journal: Technometrics
    volume: 33
    number: 2
    pages: 161–174
    doi: 10.1080/00401706.1991.10484804
  nosofsky1986:
    authors: Nosofsky, R. M.
    year: 1986
    title: Attention, similarity, and the identification–categorization relationship
    journal: 'Journal of Experimental Psychology: General'
    volume: 115
    number: 1
    pages: 39–57
    doi: 10.1037/0096-3445.115.1.39
  nosofsky1994:
    authors: Nosofsky, R. M.; Gluck, M. A.; Palmeri, T. J.; McKinley, S. C.; Glauthier, P.
    year: 1994
    title: 'Comparing models of rule-based classification learning: A replication and extension of Shepard, Hovland,
      and Jenkins (1961)'
    journal: Memory & Cognition
    volume: 22
    number: 3
    pages: 352–369
  osherson1990:
    authors: Osherson, D. N.; Smith, E. E.; Wilkie, O.; López, A.; Shafir, E.
    year: 1990
    title: Category-based induction
    journal: Psychological Review
    volume: 97
    number: 2
    pages: 185–200
  orban2008:
    authors: Orbán, G.; Fiser, J.; Aslin, R. N.; Lengyel, M.
    year: 2008
    title: Bayesian learning of visual chunks by human observers
    journal: Proceedings of the National Academy of Sciences
    volume: 105
    number: 7
    pages: 2745–2750
  pearce1980:
    authors: Pearce, J. M.; Hall, G.
    year: 1980
    title: 'A model for Pavlovian learning: Variations in the effectiveness of conditioned but not of unconditioned
      stimuli'
    journal: Psychological Review
    volume: 87
    number: 6
    pages: 532–552
    doi: 10.1037/0033-295X.87.6.532
  rasmussen2002:
    authors: Rasmussen, C. E.; Ghahramani, Z.
    year: 2002
    title: Infinite mixtures of Gaussian process experts
    booktitle: Advances in Neural Information Processing Systems
    pages: 881–888
  rasmussen2006:
    authors: Rasmussen, C. E.; Williams, C. K. I.
    year: 2006
    title: Gaussian processes for machine learning
    publisher: MIT Press
  reed1972:
    authors: Reed, S. K.
    year: 1972
    title: Pattern recognition and categorization
    journal: Cognitive Psychology
    volume: 3
    number: 3
    pages: 382–407
  rescorla1972:
    authors: Rescorla, R. A.; Wagner, A. R.
    year: 1972
    title: 'A theory of Pavlovian conditioning: Variations in the effectiveness of reinforcement and nonreinforcement'
    booktitle: 'Classical conditioning II: Current research and theory'
    pages: 64–99
    editor: Black, A. H. and Prokasy, W. F.
    publisher: Appleton-Century-Crofts
  rigoux2014:
    authors: Rigoux, L.; Stephan, K. E.; Friston, K. J.; Daunizeau, J.
    year: 2014
    title: Bayesian model selection for group studies – revisited
    journal: NeuroImage
    volume: 84
    pages: 971–985
  saltelli2010:
    authors: Saltelli, A.; Annoni, P.; Azzini, I.; Campolongo, F.; Ratto, M.; Tarantola, S.
    year: 2010
    title: Variance based sensitivity analysis of model output. Design and estimator for the total sensitivity index
    journal: Computer Physics Communications
    volume: 181
    number: 2
    pages: 259–270
    doi: 10.1016/j.cpc.2009.09.018
  sanborn2010:
    authors: Sanborn, A. N.; Griffiths, T. L.; Navarro, D. J.
    year: 2010
    title: 'Rational approximations to rational models: Alternative algorithms for category learning'
    journal: Psychological Review
    volume: 117
    number: 4
    pages: 1144–1167
    doi: 10.1037/a0020511
  shafto2011:
    authors: Shafto, P.; Kemp, C.; Mansinghka, V.; Tenenbaum, J. B.
    year: 2011
    title: A probabilistic model of cross-categorization
    journal: Cognition
    volume: 120
    number: 1
    pages: 1–25
    doi: 10.1016/j.cognition.2011.02.010
  stephan2009:
    authors: Stephan, K. E.; Penny, W. D.; Daunizeau, J.; Moran, R. J.; Friston, K. J.
    year: 2009
    title: Bayesian model selection for group studies
    journal: NeuroImage
    volume: 46
    number: 4
    pages: 1004–1017
    doi: 10.1016/j.neuroimage.2009.03.025
  storn1997:
    authors: Storn, R.; Price, K.
    year: 1997
    title: Differential evolution – a simple and efficient heuristic for global optimization over continuous spaces
    journal: Journal of Global Optimization
    volume: 11
    number: 4
    pages: 341–359
  thali:
    authors: The Thali developers
    year: 2026
    title: Thali
    note: Computer software
  tipping1999:
    authors: Tipping, M. E.; Bishop, C. M.
    year: 1999
    title: Probabilistic principal component analysis
    journal: 'Journal of the Royal Statistical Society: Series B'
    volume: 61
    number: 3
    pages: 611–622
  vehtari2021:
    authors: Vehtari, A.; Gelman, A.; Simpson, D.; Carpenter, B.; Bürkner, P.-C.
    year: 2021
    title: 'Rank-normalization, folding, and localization: An improved R-hat for assessing convergence of MCMC'
    journal: Bayesian Analysis
    volume: 16
    number: 2
    pages: 667–718
    doi: 10.1214/20-BA1221
  virtanen2020:
    authors: Virtanen, P.; Gommers, R.; Oliphant, T. E.; others
    year: 2020
    title: 'SciPy 1.0: Fundamental algorithms for scientific computing in Python'
    journal: Nature Methods
    volume: 17
    number: 3
    pages: 261–272
    doi: 10.1038/s41592-019-0686-2
  wood2006:
    authors: Wood, F.; Griffiths, T. L.; Ghahramani, Z.
    year: 2006
    title: A non-parametric Bayesian method for inferring hidden causes
    booktitle: Proceedings of the Conference on Uncertainty in Artificial Intelligence

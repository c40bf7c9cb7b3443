# Other people's data, which `thali data` downloads from the commits that Thali was tested with. None is part of Thali.
# A set with `made_from` has no file to download: its tables must be made from those originals.
# The sets that one `needs` are downloaded with it, into its folder.

six_types:
  content: 120 people learning Shepard's six category types
  credit: Nosofsky, Gluck, Palmeri, McKinley & Glauthier (1994), through the R package sixproblems
  licence: GPL, version 2 or later
  repository: ajwills72/sixproblems
  commit: 3b850a8d7989ef6805dcfaf62e15449a1dd4a3ea
  files:
  - path: data/nosof94tld.rda
    size: 38392
    sha256: a323b65b041746a684271b5de8398012d89b056c8142a71c2a6d846818cc6639

alien_figures:
  content: 12,036 yes/no judgements of figures built from parts
  credit: Zhou, Feinman & Lake
  licence: MIT
  repository: yanlizhou/CompositionalDiversity
  commit: 1b53945d3654659290c63532db9507943f26efa8
  files:
  - path: data/human_data/human_data_categorization_exp.csv
    size: 858096
    sha256: 7e03b41975fe108b360a4f0985ba90f780c3e22313bb7202d7123d40fa43ec41
  - path: LICENSE
    size: 1067
    sha256: 156ac3447aa5a380ca43be684b4456606ccd708e8d718dee6e63c709ea9845d9

scenes_people:
  content: 15 people's choices between pairs of shapes, in Fiser & Aslin's design
  credit: M. Benjamin
  licence: none stated
  repository: markusbenjamin/vsl_with_tracking
  commit: d3afb33d815ebd89da4fe93587f98784c721c28c
  made_from: the choices in outputs/1/*/12/*.csv, the scene orders in outputs/1/*/11/scene_order.csv, and the key and
    decode files in inputs/

extinction:
  content: 56 people's expectancy ratings in conditioning and extinction
  credit: Norbury et al., the pilot of their latent-cause study of PTSD
  licence: none stated
  repository: agnesnorbury/latent-cause-PTSD
  commit: 1d4604c46bf7ed69d8452403c7b65e20681ba57b
  files:
  - path: data/pilot_raw_data_long.csv
    size: 74042
    sha256: b98744621d2bdc514725d01a045fb27e007dd0270c31f5ea40f45267962f77b6

functions:
  content: 169 people's curves through scatterplots
  credit: Little, Shiffrin & Laham (2024)
  licence: none stated
  repository: knowlabUnimelb/FUNCTION_ESTIMATION
  commit: f1f95622d9b446c8aff6d0e5f8df84b1780e9acd
  files:
  - path: function_estimation_stimuli.dat
    size: 1801333
    sha256: bba97809992f3be010163dced612644d2ddad588aa2a3743fbd16d6519ed1ea2
  - path: function_estimation_responses.dat
    size: 3333894
    sha256: 5dc83cd8e667812bacdd6b49001ecc68136abe9e54f469799cae62403bf6042a

animals:
  content: 50 animals by 85 binary features
  credit: Osherson et al., through Kemp et al. (2006)
  licence: Apache-2.0
  repository: probcomp/hierarchical-irm
  commit: b84686071dc6c4e19a261c23422dbc16c279a718
  files:
  - path: examples/datasets/50animalbindat.mat
    size: 2076
    sha256: c24f28c1b72a05b7a84fe3a4ec17902392ee9a997d5d8858b204349156fa7a1d
  - path: LICENSE.txt
    size: 11358
    sha256: cfc7749b96f63bd31c3c42b5c471bf756814053e847c10f3eb003417bc523d30

forms:
  content: 13 judges' votes, and the features of 14 colours and of 16 faces
  credit: Kemp & Tenenbaum (2008), through Lake, Lawrence & Tenenbaum
  licence: MIT
  repository: brendenlake/structural-sparsity
  commit: 780e21ea395760ca27e9848dd40e745018da4723
  files:
  - path: data/judges.mat
    size: 6281
    sha256: f21552a1e54626194fa74b9a6fbcc361ea7c39403db516137a6a9699cde0f044
  - path: data/colors.mat
    size: 216097
    sha256: cd7300262f7f71d6c6b1b6453826af1c527210309cd01dd796b925a3bc6bca49
  - path: data/faces.mat
    size: 246812
    sha256: 7584b5185b4f36b770af6905bd9c673f3d8f6ba2d25854456a615ee66d947099
  - path: LICENSE
    size: 1069
    sha256: 6009ccc7f33c764cef4516486ab87e581a76972ee30d8f77b2a00d050aa017dd

forms_animals:
  content: 33 animals by 102 binary features
  credit: Kemp & Tenenbaum (2008), through Lake, Lawrence & Tenenbaum
  licence: MIT
  repository: brendenlake/structural-sparsity
  commit: 780e21ea395760ca27e9848dd40e745018da4723
  made_from: the variables data and names in data/animals.mat

induction:
  content: The strengths of 81 arguments about ten mammals, and the mammals' rated similarities
  credit: Osherson et al., through S. J. Han
  licence: MIT
  repository: S-J-HAN/InductiveReasoningInLargeLanguageModels
  commit: 0888856bbce044dbc3e4d80d644864781952ab24
  needs: [animals]
  files:
  - path: data/setup/raw/osherson/generalarguments.txt
    size: 912
    sha256: cef8a250a072901c2579449721eb9147102bdaa19a88a36ccd83668405ed5741
  - path: data/setup/raw/osherson/premisenumbering.txt
    size: 104
    sha256: b0f98b71144d7f0518ebcbb0f46666e58a1c264e2d280fdb28b8acd25832366b
  - path: data/setup/raw/osherson/osherson_similarities.csv
    size: 871
    sha256: 77484f8f3c118a429d0d68d0119508a66c47479048af3ffaced2508b08ef155f
  - path: data/setup/raw/osherson/specificarguments.txt
    size: 728
    sha256: d343faed208fedbf93b636020626695f39ded71925ca1abe64a03290232790ec
  - path: LICENSE
    size: 1067
    sha256: 2d4429de9d40472ed72b4c4c407999f21618d9d1accc8cd6034a8a81c890e4cb

kinship:
  content: Alyawarra kinship terms among 104 people, with their sections
  credit: Denham, through Kemp et al. (2006)
  licence: Apache-2.0
  repository: probcomp/hierarchical-irm
  commit: b84686071dc6c4e19a261c23422dbc16c279a718
  made_from: the 104 × 104 × 26 array and the sections in examples/datasets/alyawarradata.mat

digits:
  content: 200 and 2,000 binarised MNIST digits
  credit: LeCun et al., binarised in the Austerweil lab's MPBNP
  licence: MIT
  repository: AusterweilLab/MPBNP
  commit: 2e91de35a8364a28e405ef07e9f709de83344aed
  files:
  - path: data/MNIST/train-images-binary-n200.csv.gz
    size: 9183
    sha256: 0c49fedce82222907244da78456ea98b739716c2f1eeb470018f066e2c82f548
  - path: data/MNIST/train-images-binary-n2000.csv.gz
    size: 91195
    sha256: 3d4ba28455fa9f2d7709a52bcaf41a5f486794c1843d6ac292eba087def6dc77
  - path: LICENSE
    size: 1077
    sha256: 6363c33d252f38af0197ee9ff9ea12959e1a5fbe6d18524c9c93d3cc8c61e0b9

"""What several moves share.

Read `replace` first, which accepts or rejects a block of features. Then `template` proposes a feature's owners from
the data, and `pairs` aligns two shifted features.
"""

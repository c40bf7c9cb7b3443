"""How kernels are compiled, cached and debugged. A kernel's author needs only the first three modules.

    decorators    `entry`, `kernel`, `inlined` and `allocating`, which mark the functions to compile
    struct_ref    `by_reference`, which makes a named tuple cheap to pass
    random        random numbers, and sums in logs

The rest is how those work, in the order in which to read it:

    mode          which of three ways the kernels run in this process: tuned, plain or interpreted
    cache         where machine code is kept, under a hash of all that decides it
    sources       the files that a module imports, from its syntax tree
    tuned         the tuned way of compiling; with `pointers`, all that reaches into Numba's private parts
    pointers      the tuned `by_reference`
    interpreted   kernels as Python functions with Numba's arithmetic, for `NUMBA_DISABLE_JIT=1`
"""

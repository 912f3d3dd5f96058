/* The MPI library of this process, which may have been loaded at any time and in any scope. */
#pragma once

enum abi {
    ABI_OTHER,    /* Open MPI, which asks PMIx for the sets, or a library from before MPI 5 */
    ABI_MPICH,    /* handles are ints */
    ABI_STANDARD, /* that of MPI 5, whose handles are pointers */
};

/* The definition that a call would have reached without this library, or NULL. */
void *library_symbol(const char *name);
enum abi library_abi(void);

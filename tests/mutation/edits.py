"""Random edits to CUDA sources. They work on the text alone, so they apply to any project; an edit
that breaks the build is a test too."""

import re
from collections.abc import Callable
from random import Random

Edit = Callable[[Random, str], str]

DEVICE_BODY = r"(__global__|__device__)[^;{}=]*\)\s*\{"
HOST_BODY = r"(?m)^(int|void|bool|extern \"C\" \w+) \w+\([^;{}]*\)\s*\{"
BETWEEN_DEFINITIONS = r"(?m)^(\}|#include.*|#pragma once)\n(?=\n)"

DECLARATIONS = (
    "int declared_@(int);", "enum Extra@ { kA@, kB@ };", "struct Unused@ { int a; };",
    "inline int helper_@() { return @; }", "static int unused_@;", "#define UNUSED_@ 1",
    "template <class T> T never_@(T t) { return t; }", "int defined_@() { return __LINE__; }",
    "__device__ inline int spare_@() { return @; }", "__device__ int variable_@ = @;",
    "namespace { struct Hidden@ {}; }", "#line @", "#pragma nv_diag_suppress 177")
DEVICE_STATEMENTS = (
    "int unused_@;", "assert(threadIdx.x < @);", 'printf("%d", __LINE__);', "(void)@;",
    'printf("%d", __builtin_LINE());', 'printf("%s", __builtin_FILE());', "\n\n", "/* @ */",
    'printf(R"x(@\n\n)x");', 'asm volatile("// @");', "auto f@ = [] { return @; }; f@();",
    '{ int local = 0; atomicAdd(&local, @); printf("%d", local); }', "__builtin_assume(@ > 0);",
    '{ __shared__ int s[4]; s[threadIdx.x] = @; printf("%d", s[1]); }')
HOST_STATEMENTS = (
    "int unused_@;", 'printf("%d", @);', 'printf("%d", __LINE__);', "\n\n", "(void)@;",
    'printf("%d", __builtin_LINE());', "assert(@ > 1);", "{ int a@ = 0; if (a@ = 1) puts(\"\"); }")
ATTRIBUTES = (
    ("__global__ void ", "__global__ void __launch_bounds__(64) "),
    ("__device__ inline ", "__device__ __noinline__ inline "), ("* out", "* __restrict__ out"),
    ("static __device__ ", "static __device__ __forceinline__ "), ("#pragma unroll 2", ""),
    ("  for (", "#pragma unroll 4\n  for ("), ("\n__global__ void ", "\nstatic __global__ void "))
FLAGS = ("-O2", "-g", "-G", "-lineinfo", "-rdc=true", "-rdc=true -dlto", "--use_fast_math",
         "-Xptxas -O1", "-Xptxas -v", "-maxrregcount=32", "-DNDEBUG", "-DUNUSED=1", "-Inowhere",
         "-Xcompiler -Wall,-Wextra", "-Xcompiler -Wmissing-declarations", "-Xcompiler -fPIC",
         "-gencode arch=compute_90,code=compute_90", "-ccbin clang++", "-w")


def substitute(random: Random, text: str, pattern: str, new: Callable[[str], str]) -> str:
    places = list(re.finditer(pattern, text))
    if not places:
        return text
    place = random.choice(places)
    return text[:place.start()] + new(place[0]) + text[place.end():]


def insertion(pattern: str, choices: tuple[str, ...], end: str = "") -> Edit:
    def edit(random: Random, text: str) -> str:
        added = random.choice(choices).replace("@", str(random.randrange(2, 100_000))) + end
        return substitute(random, text, pattern, lambda found: found + added)
    return edit


def increment(pattern: str) -> Edit:
    return lambda random, text: substitute(random, text, pattern, lambda n: str(int(n) + 1))


def attribute(random: Random, text: str) -> str:
    old, new = random.choice(ATTRIBUTES)
    return substitute(random, text, re.escape(old), lambda _: new)


EDITS: dict[str, Edit] = {
    "declaration": insertion(BETWEEN_DEFINITIONS, DECLARATIONS, "\n"),
    "host statement": insertion(HOST_BODY, HOST_STATEMENTS),
    "device statement": insertion(DEVICE_BODY, DEVICE_STATEMENTS),
    "comment": insertion(r"[;{}](?=\n)", (" // @", " /* @ */", "\n// @", "\n/* @\n*/")),
    "shift": insertion(r"\n", ("\n", "\n" * 3, "\n" * 12, "  ")),
    "constant": increment(r"(?<=[=+*(] )[1-9]\d*(?=[;) ])"),
    "template argument": increment(r"(?<=\w<)[1-9]\d*(?=[>,])"),
    "attribute": attribute,
}

// The words that ops, types and attributes take.

#ifndef IRON_ENUMS_TD
#define IRON_ENUMS_TD

include "mlir/IR/EnumAttr.td"

// An enum whose cases are spelt in lower case, and numbered in order.
class Iron_Enum<string name, string summary, list<string> cases>
    : I32EnumAttr<name, summary,
                  !foreach(i, !range(cases), I32EnumAttrCase<cases[i], i, !tolower(cases[i])>)> {
  let cppNamespace = "::iron";
}

def Iron_Role : Iron_Enum<"Role", "what a kernel does with a parameter",
                          ["In", "Out", "InOut", "Scalar"]>;

def Iron_Space : Iron_Enum<"Space", "who can reach an array", ["Private", "Shared", "Global"]>;

def Iron_FragmentUse : Iron_Enum<"FragmentUse", "a fragment's place in a multiply-add",
                                 ["Lhs", "Rhs", "Acc"]>;

def Iron_Combine : Iron_Enum<"Combine", "how two values make one",
    ["Add", "Mul", "Min", "Max", "UMin", "UMax", "And", "Or", "Xor", "Exchange", "NanMax"]> {
  let description = [{
    `min` and `max` are signed for integers, and pass NaN on for floats. `exchange` takes the second.
    `nanmax` is for floats, and gives NaN only if both are.
  }];
}

def Iron_Prefetch : Iron_Enum<"Prefetch", "which loads of a loop are pipelined",
                              ["None", "Staged", "All"]>;

// Each level allows what those before it do.
def Iron_Narrowing : Iron_Enum<"Narrowing", "how much precision a kernel's dots may give up",
                               ["None", "Operands", "Accumulator"]> {
  let genSpecializedAttr = 0;
}

#endif

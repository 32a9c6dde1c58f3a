include "mlir/Pass/PassBase.td"

class HostOpPass<string flag> : Pass<flag, "::iron::HostOp">;

def CheckCallsPass : Pass<"iron-check-calls", "::mlir::ModuleOp"> {
  let summary = "Check each call in an op against its callee";
  let description = [{
    Names, roles and ranks must be the callee's, and one of its instances must take the call's dtypes,
    consts and optional tensors. Ops may nest 16 deep, so none may call itself.
  }];
}

def SplitPathsPass : HostOpPass<"iron-split-paths"> {
  let summary = "Turn an op's branches into a list of paths";
  let description = [{
    What follows a branch is copied into each of its arms, and folded with what that arm yields. A
    branch that is constant, or that an earlier one has settled, makes no new path.

    The runtime tests every requirement before it picks a path, so one from inside a branch is made
    to hold for the calls that do not take the branch.
  }];
}

def CheckWritesPass : HostOpPass<"iron-check-writes"> {
  let summary = "Check that each path writes its outputs, and reads only what is written";
  let description = [{
    A call that writes any view of a tensor counts as writing the tensor. No call may write an `in`.
  }];
}

def PlanScratchPass : HostOpPass<"iron-plan-scratch"> {
  let summary = "Give each scratch tensor its live range";
  let description = [{
    The range runs from the first call that uses the tensor to the last. The runtime knows the sizes,
    so it places the tensors, and those whose ranges do not meet may share bytes.
  }];
}

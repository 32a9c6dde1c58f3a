// How a kernel is compiled, as opposed to what it computes.

class Iron_Field<string type, string default, string reader, string text>
    : DefaultValuedParameter<type, default, text> {
  let parser = "::iron::" # reader # "($_parser)";
}
class Iron_Count<string default, string text> : Iron_Field<"int64_t", default, "parseCount", text>;
class Iron_Flag<string default, string text> : Iron_Field<"bool", default, "parseFlag", text>;

// Without a value, a pass works one out from the kernel and the target.
class Iron_Derived<string type, string reader, string text>
    : Iron_Field<"std::optional<" # type # ">", "std::nullopt", reader, text> {
  let printer = "$_printer << *$_self";
}
class Iron_DerivedCount<string text> : Iron_Derived<"int64_t", "parseCount", text>;
class Iron_DerivedFlag<string text> : Iron_Derived<"bool", "parseFlag", text>;

def Iron_ScheduleAttr : Iron_Attr<"Schedule", "schedule"> {
  let summary = "how a kernel is mapped to a device";
  let description = [{
    ```mlir
    #iron.schedule<threads = 128, prefetch = all, pipeline_depth = 2, widen_operands = false>
    ```

    A schedule changes a kernel's speed, and never its meaning. Every field is optional, and one that
    does not apply to a kernel is ignored. Counts are at most 65,536. An unknown field, or a value
    of the wrong kind, fails to parse. [The tuner](tuning.md#the-search) varies them all.
  }];
  let parameters = (ins
    Iron_DerivedCount<"The threads of a workgroup. By default, 64 to 256, by the tiles' sizes.">
        :$threads,
    Iron_Count<"0", "How many workgroups along axis 0 start before the next along axis 1. By "
                    "default 0, which is all.">:$workgroup_swizzle,
    Iron_DerivedCount<"How many subgroups lie down the rows of a dot on fragments.">:$subgroup_rows,
    Iron_Count<"0", "Which of the fragment shapes that fit a dot it takes. By default 0, the "
                    "largest.">:$fragment,
    Iron_Count<"32", "The most adjacent elements that a thread holds of an unpacked tile. By "
                     "default 32.">:$vector_width,

    DefaultValuedParameter<"::iron::Prefetch", "::iron::Prefetch::Staged",
        "Which loads of a loop are pipelined: `none`, `all`, or by default those that are `staged` "
        "in shared memory.">:$prefetch,
    Iron_Count<"1", "How many iterations early those loads are issued: 2, or by default 1.">
        :$pipeline_depth,
    Iron_DerivedCount<"The step of a dot on fragments, from 0, before which the first of them is "
                      "issued. By default all come before the dot.">:$interleave_from,
    Iron_Flag<"false", "Whether a tile that serves several iterations is loaded only once.">
        :$reuse_loads,
    Iron_DerivedFlag<"Whether the loads for a loop's several dots take turns in the same "
                     "registers. By default, if the kernel chains dots.">:$share_load_registers,

    Iron_DerivedFlag<"Whether each stage of a loop has shared memory of its own. By default, if "
                     "the kernel chains dots and they are small.">:$separate_buffers,
    Iron_Count<"64", "The most registers for a loop-invariant left operand that stays in "
                     "fragments. By default 64.">:$resident_registers,
    Iron_Count<"2", "The most accesses to a tile that a thread predicates one by one, with no "
                    "branch for tiles inside the tensor. By default 2.">:$predicate_limit,

    Iron_Flag<"true", "Whether a dot without fragments may stage its operands in the accumulator's "
                      "type, as it does by default where that pays.">:$widen_operands,
    Iron_Flag<"false", "Whether such a dot's lanes pass operands to each other by shuffles.">
        :$shuffle_operands,
    Iron_Count<"2048", "The most multiply-adds a thread in the unrolled part of such a dot. By "
                       "default 2,048, past which the code outgrows the instruction cache.">
        :$unroll_limit);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  // The schedule with no field given.
  let builders = [AttrBuilder<(ins), "return $_get($_ctxt" #
      !foldl("", !range(!size(parameters)), text, i, text # ", " #
             !getdagarg<AttrOrTypeParameter>(parameters, i).defaultValue) # ");">];
  let constBuilderCall = "::iron::ScheduleAttr::orDefault($_builder.getContext(), $0)";
  let extraClassDeclaration = [{
    static ScheduleAttr orDefault(::mlir::MLIRContext *context, ScheduleAttr given) {
      return given ? given : get(context);
    }
    ScheduleAttr withoutWidening() const;
    /// With the defaults that suit a kernel in which one dot feeds another.
    ScheduleAttr forChainedDots() const;
  }];
}

def Iron_NarrowingAttr : EnumAttr<Iron_Dialect, Iron_Narrowing, "narrowing"> {
  let description = [{
    `#iron.narrowing<operands>` lets a dot round its operands to `f16`, and `accumulator` lets it
    accumulate in `f16` as well. `none` is exact.
  }];
  let assemblyFormat = "`<` $value `>`";
}

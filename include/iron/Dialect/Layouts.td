// A layout says which thread holds which element of a tile. It is the encoding of the tile's type,
// as in `tensor<4x8xf32, #iron.blocked<...>>`. Passes ask their questions of `LayoutAttr`, the
// interface in LayoutInterface.td that both kinds have.

class Iron_Layout<string name, string attrMnemonic>
    : Iron_Attr<name, attrMnemonic, [DeclareAttrInterfaceMethods<Iron_LayoutAttr>]>;

def Iron_AxisLayoutAttr : Iron_Attr<"AxisLayout", "axis"> {
  let summary = "how one axis of a tile is dealt to threads";
  let description = [{
    `<vector 2, lanes 4 by 1>` gives each of four threads two adjacent elements, and then repeats:

    ```
    element  0 1 2 3 4 5 6 7   8 9 10 11 12 13 14 15
    thread   0 0 1 1 2 2 3 3   0 0  1  1  2  2  3  3
    ```

    `by` is the step between the threads' numbers, and `groups` is a second such count, outside the
    first. This is `<lanes 2 by 4, groups 2 by 1>`:

    ```
    element  0 1 2 3
    thread   0 4 1 5
    ```

    In general, `lanes n by s` picks the digit `t / s % n` of a thread's number `t`, and so does
    `groups`. The thread holds the coordinates

    ```
    ((repeat * groups + group digit) * lanes + lane digit) * vector + v
    ```

    for every `v` below `vector`, and as many repeats as cover the axis. A coordinate past the end
    wraps round, and is not relied on unless the axis has size 1. Every part is a power of two, and
    parts that are 1 are not written.
  }];
  let parameters = (ins "int64_t":$vector, "int64_t":$lanes, "int64_t":$laneStride,
                        "int64_t":$groups, "int64_t":$groupStride);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// An axis that every thread holds whole.
    static AxisLayoutAttr getWhole(::mlir::MLIRContext *context) {
      return get(context, 1, 1, 1, 1, 1);
    }
    int64_t getThreads() const { return getLanes() * getGroups(); }
    /// The digits that pick a thread along `axes` taken as one, lowest first, with adjacent runs of
    /// bits joined.
    static ::llvm::SmallVector<Digit, 4> getDigits(::llvm::ArrayRef<AxisLayoutAttr> innermostFirst);
    /// Whether both put each element of an axis in the same place of the same threads.
    bool dealsLike(AxisLayoutAttr other, int64_t size) const;
  }];
}

def Iron_BlockedLayoutAttr : Iron_Layout<"BlockedLayout", "blocked"> {
  let summary = "a tile whose elements lie in known threads";
  let description = [{
    `#iron.blocked<<lanes 2 by 4>, <vector 2, lanes 4 by 1>>` deals a 4x8 tile to eight threads:

    ```
    0 0 1 1 2 2 3 3
    4 4 5 5 6 6 7 7
    0 0 1 1 2 2 3 3
    4 4 5 5 6 6 7 7
    ```

    It has one `#iron.axis` for each axis, so transposing a tile permutes the list, and dropping an
    axis drops its entry. Neither moves an element. Threads that differ only in digits that no axis
    uses hold copies: in a workgroup of 16, thread 8 has what thread 0 has.
  }];
  let parameters = (ins ArrayRefParameter<"AxisLayoutAttr">:$axes);
  let assemblyFormat = "`<` $axes `>`";
}

def Iron_FragmentLayoutAttr : Iron_Layout<"FragmentLayout", "fragments"> {
  let summary = "a tile held as cooperative matrices";
  let description = [{
    `#iron.fragments<<16, 16, 16, f16 -> f32>, subgroups 2 by 2>` deals a 64x64 tile to four
    subgroups. Each number is the subgroup that holds a 16x16 fragment:

    ```
    0 1 0 1
    2 3 2 3
    0 1 0 1
    2 3 2 3
    ```

    Subgroups form a row-major grid, which repeats over the tile, and those beyond the grid hold
    copies. Only the driver knows which lane has which element of a fragment. An axis of size 1 is
    repeated across each fragment, and so is the axis that a tile of rank 1 is `without`.

    The fragments are accumulators, whatever the tile's elements are: another type travels as their
    bits. A tile `as lhs` is in a dot's left fragments, and each subgroup has whole rows.
  }];
  let parameters = (ins "FragmentShapeAttr":$shape, "int64_t":$subgroupRows,
                        "int64_t":$subgroupColumns,
                        DefaultValuedParameter<"::iron::FragmentUse", "::iron::FragmentUse::Acc">:$use,
                        DefaultValuedParameter<"int64_t", "-1">:$without);
  let assemblyFormat = [{
    `<` $shape `,` `subgroups` $subgroupRows `by` $subgroupColumns (`as` $use^)?
    (`without` $without^)? `>`
  }];
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    FragmentLayoutAttr withUse(FragmentUse other) const {
      return get(getContext(), getShape(), getSubgroupRows(), getSubgroupColumns(), other, -1);
    }
    /// Which of a fragment's axes a tile's `axis` lies along.
    unsigned getSide(unsigned axis) const { return getWithout() == 0 ? 1 : axis; }
    /// The digit of a subgroup's number that is its row (side 0) or its column in the grid.
    Digit getSubgroups(unsigned side) const;
    /// A fragment's size on one side.
    int64_t getExtent(unsigned side) const;
  }];
}

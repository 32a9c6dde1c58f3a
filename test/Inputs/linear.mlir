// y = x * transpose(w), as the Python front end writes it.
iron.kernel @linear(in "x" %x: !iron.tensor<?x?xf16> ["M", "K"] as "T",
                    in "w" %w: !iron.tensor<?x?xf16> ["N", "K"] as "T",
                    out "y" %y: !iron.tensor<?x?xf16> ["M", "N"] as "T")
    constants {T = "f16"} tuning {BM = 64, BN = 64, BK = 16} {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %c64 = arith.constant 64 : i32
  %zero = arith.constant 0.0 : f32
  %m = iron.dim "M"
  %n = iron.dim "N"
  %depth = iron.dim "K"
  %rows = arith.ceildivsi %m, %c64 : i32
  %columns = arith.ceildivsi %n, %c64 : i32
  iron.grid %rows, %columns
  %i = iron.program_id 0
  %j = iron.program_id 1
  %row = arith.muli %i, %c64 : i32
  %column = arith.muli %j, %c64 : i32
  %zeros = iron.splat %zero : tensor<64x64xf32>
  %sum = scf.for %k = %c0 to %depth step %c16 iter_args(%acc = %zeros) -> tensor<64x64xf32> : i32 {
    %a = iron.load %x[%row, %k] : !iron.tensor<?x?xf16> -> tensor<64x16xf16>
    %b = iron.load %w[%column, %k] : !iron.tensor<?x?xf16> -> tensor<64x16xf16>
    %bt = iron.transpose %b [1, 0] : tensor<64x16xf16> -> tensor<16x64xf16>
    %next = iron.dot %a, %bt, %acc : tensor<64x16xf16>, tensor<16x64xf16> -> tensor<64x64xf32>
    scf.yield %next : tensor<64x64xf32>
  }
  %result = arith.truncf %sum : tensor<64x64xf32> to tensor<64x64xf16>
  iron.store %result, %y[%row, %column] : tensor<64x64xf16> -> !iron.tensor<?x?xf16>
}

# Compile a kernel, run it, and check the result: on a GPU if there is one, else on the CPU.

alias Kernbind.{Buffer, ComputeError, Device, Event, HostArray, Program, ProgramText}

source = """
__global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
"""

device = Kernbind.detect!()
program = Device.compile!(device, %ProgramText{format: :cuda, source: source})
saxpy = Program.kernel!(program, "saxpy")

x = Device.from_array!(device, Enum.to_list(0..999), dtype: :float32)
y = Device.zeros!(device, [1000], :float32)
workgroups = Kernbind.workgroup_count!(1000)
saxpy |> Kernbind.Kernel.dispatch!([2.0, x, y, 1000], workgroups) |> Event.wait!()

# A wrong argument is refused before anything runs.
wide = Device.zeros!(device, [1000], :float64)

{:error, %ComputeError{kind: :invalid_argument, message: message}} =
  Kernbind.Kernel.dispatch(saxpy, [2.0, wide, y, 1000], workgroups)

IO.puts("Refused, as it should be: #{message}")

doubled = for index <- 0..999, do: 2.0 * index
^doubled = y |> Buffer.read!() |> HostArray.to_list()
IO.puts("#{Buffer.size(y)} values correct on #{Device.name(device)}")

# What the scenarios leave out: sessions among processes, and arguments that make no sense.

Code.require_file("support.exs", __DIR__)
Code.require_file("fuzz.exs", __DIR__)
ExUnit.start(seed: 0)

defmodule KernbindTest do
  use ExUnit.Case

  alias Kernbind.{Buffer, Device, HostArray, Program, ProgramOptions, ProgramText, Session}

  @source %ProgramText{format: :cuda, source: "__global__ void add(int* x) { *x += STEP; }"}

  setup do
    on_exit(fn -> assert Support.live_handles(Kernbind) == 0 end)
  end

  # Not in the context of `setup`, which ExUnit would keep.
  defp device_and_kernel do
    device = Kernbind.emulator!()
    program = Device.compile!(device, @source, options: %ProgramOptions{defines: %{STEP: "1"}})
    {device, Program.kernel!(program, "add")}
  end

  defp values(buffer), do: buffer |> Buffer.read!() |> HostArray.to_list()

  test "sessions keep their threads while many processes call" do
    {device, add} = device_and_kernel()

    work = fn _ ->
      Device.with_session!(device, fn session ->
        x = Session.zeros!(session, [1], :int32)
        bound = Session.bind!(session, x)
        for _ <- 1..10, do: Kernbind.Kernel.launch!(add, [bound], 1, workgroup_size: 1)
        Support.apart(fn -> Kernbind.Stream.synchronize!(Session.stream(session)) end)
        values(x)
      end)
    end

    found = Task.async_stream(1..12, work, max_concurrency: 12, timeout: :infinity)
    assert Enum.to_list(found) == List.duplicate({:ok, [10]}, 12)
  end

  test "one process's sessions mix, and take another's buffers" do
    {device, add} = device_and_kernel()
    theirs = Support.apart(fn -> Session.zeros!(Device.session!(device), [1], :int32) end)

    Device.with_session!(device, fn outer ->
      Device.with_session!(device, fn inner ->
        for argument <- [theirs, Session.bind!(outer, theirs)] do
          options = [workgroup_size: 1, stream: Session.stream(inner)]
          Kernbind.Kernel.launch!(add, [argument], 1, options)
        end
      end)
    end)

    assert values(theirs) == [2]
  end

  test "a session lasts while what came from it does, until its opener exits" do
    device = Kernbind.emulator!()

    stream =
      Support.apart(fn ->
        stream = Session.stream(Device.session!(device))
        :erlang.garbage_collect()
        assert Support.settled(&Kernbind.live_handles/0, 3) == 3
        assert Kernbind.Stream.synchronize(stream) == :ok
        stream
      end)

    ended? = fn -> inspect(Kernbind.Stream.synchronize(stream)) =~ "ended" end
    assert Support.settled(ended?, true)
  end

  test "a buffer takes and gives binaries" do
    device = Kernbind.emulator!()
    data = binary_part(<<0, 1.0::little-float-32, 0::1600>>, 1, 128)
    x = Device.from_array!(device, HostArray.new!(data, dtype: :float32, shape: [4, 8]))
    assert Buffer.read!(x) == %HostArray{dtype: :float32, shape: [4, 8], data: data}
    flat = Buffer.reshape!(x, [-1])
    Buffer.write!(flat, data)
    assert [1.0, 0.0 | _] = values(flat)
  end

  test "no term crashes the VM" do
    {device, add} = device_and_kernel()
    session = Device.session!(device)
    stream = Device.stream!(device)
    buffer = Device.zeros!(device, [2], :float32)
    handles = [device, add, Kernbind.Kernel.program(add), session, stream, buffer]
    handles = handles ++ [Kernbind.Stream.record!(stream), Device.pipeline!(device)]
    records = [HostArray.new!([1, 2]), %Kernbind.WorkgroupCount{x: 1}, %ProgramOptions{}]
    binary = %Kernbind.ProgramBinary{format: :cubin, bytes: "a"}
    assert Fuzz.run(:kernbind, [binary, :ptx, "add" | handles ++ records]) > 500
  end
end

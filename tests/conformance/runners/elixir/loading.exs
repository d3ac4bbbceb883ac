# Each way to fail to load, and then the way that works. A failure is not remembered.

ExUnit.start(seed: 0)

defmodule LoadingTest do
  use ExUnit.Case

  defp failure(variables) do
    before = System.get_env()
    System.put_env(variables)
    refute Kernbind.available?()
    {:error, %Kernbind.LibraryError{kind: :unavailable} = error} = Kernbind.detect()
    assert_raise Kernbind.LibraryError, error.message, &Kernbind.version/0
    for {name, _} <- variables, do: System.put_env(name, before[name])
    assert error.message =~ "Set KERNBIND_LIBRARY to the path that `kernbind library` prints."
    error.message
  end

  test "a failed load says what to do, and a later one may work" do
    assert failure(%{"KERNBIND_LIBRARY" => "/absent/lib.so"}) =~ "cannot load /absent/lib.so"
    assert failure(%{"KERNBIND_LIBRARY" => "libm.so.6"}) =~ "undefined symbol: kernbind_connect"
    assert failure(%{"KERNBIND_PYTHON" => "/absent/python"}) =~ "there is no such program"
    assert failure(%{"KERNBIND_PYTHON" => "false"}) =~ "`false -m kernbind_cli library` failed"
    assert failure(%{"KERNBIND_PYTHON" => "", "PATH" => ""}) =~ "cannot load libkernbind.so"

    callers = for _ <- 1..8, do: Task.async(&Kernbind.available?/0)
    assert Enum.all?(Task.await_many(callers, :infinity))
  end
end

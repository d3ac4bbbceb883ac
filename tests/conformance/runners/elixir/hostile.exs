# What `hostile.ds` generates holds its text as text.

ExUnit.start(seed: 0)

defmodule HostileTest do
  use ExUnit.Case

  test "constants and defaults keep their values" do
    assert Hostile.end_() == ~S(#{raise "ran"}\#{) <> <<0, 0x202E::utf8, ?\r>>
    assert Hostile.reals() === [1.0e22, -1.0e-7, 1_234_567.5, 5.0e-324, 1.0]
    assert hd(Hostile.many()) == [1_000_000, -99999]
    assert %{do: 1, nil: nil, end: :nil_, struct: <<_::64, 34, 255>>} = %Hostile.String{}
    assert Exception.message(%Hostile.LibraryError_{message: 5}) =~ "message: 5"
  end

  test "docs keep their text" do
    {:docs_v1, _, _, _, %{"en" => doc}, _, _} = Code.fetch_docs(Hostile.Kernel)
    assert doc == ~s("""\n) <> ~S(#{raise "ran"} \#{raise "ran"} """" ) <> "\\\n"
  end

  test "without a library, calls say what to do" do
    refute Hostile.available?()
    assert {:error, %Hostile.LibraryError{kind: :unavailable} = error} = Hostile.load_([], nil)
    assert error.message =~ "cannot load libhostile.so"
    assert error.message =~ "Set HOSTILE_LIBRARY"
  end

  test "with no error for misuse, it is the library's" do
    assert {:error, %Hostile.LibraryError{kind: :misuse}} = Hostile.HostArray.new([:a])
  end
end

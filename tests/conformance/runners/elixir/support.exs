defmodule Support do
  @doc "What `fun` gives, from a process whose end lets go of every other term that it made."
  def apart(fun), do: fun |> Task.async() |> Task.await(:infinity)

  @doc "What `fun` gives once that is `expected`, or after ten seconds."
  def settled(fun, expected, tries \\ 1000) do
    found = fun.()

    if found == expected or tries == 0 do
      found
    else
      Process.sleep(10)
      settled(fun, expected, tries - 1)
    end
  end

  @doc "The VM destroys a resource a little after it collects the term."
  def live_handles(package), do: settled(&package.live_handles/0, 0)
end

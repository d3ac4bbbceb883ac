# Seeded random terms for every function of a package. Each must return, or raise its own error.

defmodule Fuzz do
  @rounds 60
  # These may wait for ever, or trust an address, whatever checks their arguments pass.
  @spared ~w(reach reach! wrap_address wrap_address! __struct__ exception message)a

  @doc "Gives the number of calls that succeeded. `samples` are terms that some parameter takes."
  def run(application, samples) do
    :rand.seed(:exsss, 8)
    Application.load(application)
    pool = List.to_tuple(samples ++ oddities())

    for module <- Application.spec(application, :modules),
        "Native" not in Module.split(module) or List.last(Module.split(module)) == "Nif",
        {name, arity} <- module.__info__(:functions),
        name not in [:await | @spared],
        _ <- 1..if(arity == 0, do: 1, else: @rounds),
        reduce: 0 do
      count ->
        own = Enum.filter(samples, &is_struct(&1, module))
        arguments = for at <- 1..arity//1, do: argument(at, own, pool)
        if succeeds?(module, name, arguments), do: count + 1, else: count
    end
  end

  defp argument(1, [_ | _] = own, pool), do: Enum.random([term(pool, 2) | own ++ own ++ own])
  defp argument(_at, _own, pool), do: term(pool, 2)

  defp succeeds?(module, name, arguments) do
    case apply(module, name, arguments) do
      {:error, error} -> not own?(error, module)
      _ -> true
    end
  rescue
    error -> not own?(error, module)
  end

  defp own?(error, module) do
    [package | _] = path = Module.split(module)
    own? = hd(Module.split(error.__struct__)) == package and is_binary(Exception.message(error))
    own? or (is_struct(error, ArgumentError) and "Nif" in path) or raise(error)
  end

  defp term(pool, depth) do
    several = fn -> for _ <- 1..Enum.random(0..3)//1, do: term(pool, depth - 1) end
    sample = elem(pool, :rand.uniform(tuple_size(pool)) - 1)

    case if(depth > 0, do: :rand.uniform(12)) do
      1 -> several.()
      2 -> List.to_tuple(several.())
      3 -> Map.new(several.(), &{Enum.random(["a", :b, 1, <<255>>]), &1})
      4 -> [sample | term(pool, depth - 1)]
      5 -> [{Enum.random(~w(dtype stream shape core step options rounding)a), sample}]
      6 -> []
      kind when kind in 7..8 and is_struct(sample) -> spoil(sample, term(pool, depth - 1))
      _ -> sample
    end
  end

  defp spoil(struct, term) do
    key = Enum.random(Map.keys(struct))
    Enum.random([%{struct | key => term}, %{struct | key => term}, Map.delete(struct, key)])
  end

  defp oddities do
    numbers = [0, 1, 2, -1, 2 ** 63, 2 ** 64, -(2 ** 63) - 1, 2 ** 5000, 0.5, 1.0e308, :nan]
    binaries = ["", "a\0é", <<255, 254>>, <<1::5>>, binary_part(:binary.copy("ab", 99), 1, 128)]
    tagged = [{:bytes, "a"}, {:int8, 1}, {:complex, 1, 2}, {:record, 0}, {{:record, 99}, "a"}]
    deep = Enum.reduce(1..2000, [], fn _, inner -> [%{"a" => inner}] end)
    resources = [make_ref(), :atomics.new(1, []), self(), &is_atom/1]
    numbers ++ binaries ++ tagged ++ resources ++ [nil, true, :float32, :é, [1, 2], [[1.5]], deep]
  end
end

defmodule Quickstart.MixProject do
  use Mix.Project

  def project do
    [app: :quickstart, version: "0.1.0", deps: [{:kernbind, path: "../../generated/elixir"}]]
  end
end

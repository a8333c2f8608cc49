package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"rein/internal/clip"
	"rein/internal/provider"
	"rein/llm"
)

// modelRow is one line of rein models. Prices are in dollars per million tokens.
type modelRow struct {
	Name   string   `json:"name"`
	Window int      `json:"window,omitempty"`
	Input  *float64 `json:"input,omitempty"`
	Output *float64 `json:"output,omitempty"`
}

func modelsCommand() *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use:   "models",
		Short: "List the models that your keys and local servers offer, with window and price",
		Args:  cobra.NoArgs,
		RunE: act(func(a action, _ []string) error {
			offers, err := orSetUp(a.Command, func() ([]provider.Offer, error) {
				providers, err := loadProviders()
				if err != nil {
					return nil, err
				}
				return providers.Offers(a.Context(), all)
			})
			if err != nil {
				return err
			}
			rows := modelRows(offers)
			if asJSON {
				for _, row := range rows {
					a.printJSON(row)
				}
			} else if len(rows) > 0 {
				err = printModels(a.OutOrStdout(), rows)
			}
			for _, o := range offers {
				if o.Err != nil {
					a.note("%s: %v", o.Provider.Name, o.Err)
					err = exitStatus(1)
				} else if o.More > 0 {
					a.note("%s has %d more, which --all lists.", o.Provider.Name, o.More)
				}
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every model, however many a provider has")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each")
	return cmd
}

func modelRows(offers []provider.Offer) (rows []modelRow) {
	for _, o := range offers {
		for _, info := range o.Models {
			row := modelRow{Name: o.Provider.Name + "/" + info.ID, Window: info.Window}
			if info.Price != nil {
				row.Input, row.Output = &info.Price.Input, &info.Price.Output
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func printModels(out io.Writer, rows []modelRow) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "MODEL\tWINDOW\t$ PER MILLION IN / OUT")
	for _, row := range rows {
		window, price := "unknown", "unknown"
		if row.Window > 0 {
			window = fmt.Sprint(row.Window)
		}
		if row.Input != nil {
			price = fmt.Sprintf("%.4g / %.4g", *row.Input, *row.Output)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", clip.Inert(clip.Line(row.Name, 200)), window, price)
	}
	fmt.Fprintf(table, "Built-in prices are those of %s.\n", llm.PricesAsOf)
	return table.Flush()
}

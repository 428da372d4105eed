import { BarChart, LineChart } from "@mantine/charts";
import { SimpleGrid } from "@mantine/core";

import { NONE } from "@/components/format";

import { Chart, CHART, NoChart } from "./Chart";
import { formatBytes, formatSeconds, type Run } from "./runs";

const LOSS = [{ name: "loss", label: "Loss", color: "sky.4" }];
const AUC = [{ name: "auc", label: "AUC", color: "sky.4" }];
const BYTES = [
  { name: "up", label: "Up", color: "sky.5" },
  { name: "down", label: "Down", color: "violet.4" },
];
const TIME = [
  { name: "training_seconds", label: "Training", color: "sky.5" },
  { name: "transfer_seconds", label: "Transfer", color: "violet.4" },
  { name: "aggregation_seconds", label: "Aggregation", color: "orange.4" },
];

const decimal = (value: number) => value.toFixed(3);

export function RoundCharts({ run: { records, rounds, kind } }: { run: Run }) {
  // Rounds to come have their place already, so nothing jumps as they finish.
  const data = Array.from({ length: rounds }, (_, index) => {
    const record = records[index];
    return { ...record, round: index + 1, up: record?.bytes_up, down: record?.bytes_down };
  });
  const common = {
    ...CHART,
    h: "8rem",
    data,
    dataKey: "round",
    tooltipProps: { labelFormatter: (round: unknown) => `Round ${round}` },
  };
  const line = {
    ...common,
    curveType: "linear",
    valueFormatter: decimal,
    xAxisProps: { ...CHART.xAxisProps, scale: "band" },
    yAxisProps: { ...CHART.yAxisProps, domain: ["auto", "auto"] },
  } as const;
  const aucAxis = { ...CHART.yAxisProps, domain: [0.5, 1] };
  const bars = { ...common, type: "stacked", maxBarWidth: 36 } as const;
  const last = records.at(-1);
  return (
    <SimpleGrid cols={2} spacing="xl" verticalSpacing="sm" mt="xs">
      <Chart title="Training loss by round" latest={last ? decimal(last.loss) : NONE}>
        <LineChart {...line} series={LOSS} />
      </Chart>
      <Chart title="AUC on held-out cases" latest={last?.auc == null ? NONE : decimal(last.auc)}>
        {records.some(({ auc }) => auc !== null) ? (
          <LineChart {...line} series={AUC} yAxisProps={aucAxis} />
        ) : (
          <NoChart h={common.h}>
            It takes both benign and malignant cases among those held out.
          </NoChart>
        )}
      </Chart>
      <Chart title="Bytes per site" series={kind === "alone" ? [] : BYTES}>
        {kind === "alone" ? (
          <NoChart h={common.h}>Nothing left this site.</NoChart>
        ) : (
          <BarChart {...bars} series={BYTES} valueFormatter={formatBytes} />
        )}
      </Chart>
      <Chart title="Time" series={TIME}>
        <BarChart {...bars} series={TIME} valueFormatter={formatSeconds} />
      </Chart>
    </SimpleGrid>
  );
}

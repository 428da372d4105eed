import { LineChart } from "@mantine/charts";

import type { Schemas } from "@/api/client";
import { formatDate, humanise } from "@/components/format";
import { Panel } from "@/components/Panel";
import { Chart, CHART, NoChart } from "@/features/federation/Chart";
import { formatShare } from "@/features/models/figures";

import { useFilters } from "./filters";
import { type Measure, rateOf } from "./measures";
import { RateTooltip } from "./RateTooltip";

type Quality = Schemas["Quality"];

export const HEIGHT = "11rem";
const COLOURS = ["sky.4", "orange.4", "violet.4"];

interface Props {
  quality: Quality;
  title: string;
  lines: Partial<Record<Measure, string>>;
  /** What to say when no line has a point. */
  children: string;
}

/** Up to three rates over time. */
export function Trend({ quality: { timeline, step }, title, lines, children }: Props) {
  const { query } = useFilters();
  const series = Object.entries(lines).map(([name, label], index) => ({
    name: name as Measure,
    label,
    color: COLOURS[index],
  }));
  const data = timeline.map(({ start, rates }) => ({
    start,
    ...Object.fromEntries(
      series.map(({ name }) => [name, rateOf(rates, name, !!query.version).value]),
    ),
  }));
  const drawn = timeline.some(({ rates }) => series.some(({ name }) => rates[name].total > 0));

  function tooltip({ label }: { label?: unknown }) {
    const point = timeline.find(({ start }) => start === label);
    if (!point) return null;
    const day = formatDate(point.start);
    return (
      <RateTooltip
        title={step === "day" ? day : `${humanise(step)} from ${day}`}
        rates={series.map(({ name, label }) => [label, rateOf(point.rates, name, !!query.version)])}
      />
    );
  }

  return (
    <Panel>
      <Chart title={`${title} by ${step}`} series={series}>
        {drawn ? (
          <LineChart
            {...CHART}
            h={HEIGHT}
            data={data}
            dataKey="start"
            series={series}
            curveType="linear"
            valueFormatter={formatShare}
            dotProps={{ r: 2 }}
            xAxisProps={{
              ...CHART.xAxisProps,
              tickFormatter: (start: string) => tick(start, step),
              interval: "equidistantPreserveStart",
              minTickGap: 24,
              padding: { left: 16, right: 16 },
            }}
            yAxisProps={{
              ...CHART.yAxisProps,
              tickCount: 5,
              domain: [0, (highest: number) => (highest > 0.4 ? 1 : 0.4)],
            }}
            tooltipProps={{ content: tooltip }}
          />
        ) : (
          <NoChart h={HEIGHT}>{children}</NoChart>
        )}
      </Chart>
    </Panel>
  );
}

function tick(start: string, step: Quality["step"]): string {
  const [day, month, year] = formatDate(start).split(" ");
  return step === "day" || step === "week" ? `${day} ${month}` : `${month} ${year}`;
}

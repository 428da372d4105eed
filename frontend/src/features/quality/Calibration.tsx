import { LineChart } from "@mantine/charts";
import { Text } from "@mantine/core";
import { ErrorBar } from "recharts";

import type { Schemas } from "@/api/client";
import { count } from "@/components/format";
import { Panel } from "@/components/Panel";
import { Chart, CHART, NoChart } from "@/features/federation/Chart";
import { formatShare } from "@/features/models/figures";

import { groupName } from "./filters";
import { RateTooltip } from "./RateTooltip";
import { HEIGHT } from "./Trend";

const SCALE = { domain: [0, 1], ticks: [0, 0.25, 0.5, 0.75, 1] };

/** One chart for each modality that has confirmed cases. */
export function Calibration({ curves }: { curves: Schemas["CalibrationCurve"][] }) {
  if (curves.length > 0) return curves.map((curve) => <Curve key={curve.modality} {...curve} />);
  return (
    <Panel>
      <Chart title="Calibration">
        <NoChart h={HEIGHT}>
          It takes results confirmed by pathology, follow-up or a blind read.
        </NoChart>
      </Chart>
    </Panel>
  );
}

function Curve({ modality, cases, error, bins }: Schemas["CalibrationCurve"]) {
  const data = bins.map(({ stated, observed: { events, total, low, high } }) => {
    const share = events / total;
    return { stated, share, reach: [share - low, high - share] };
  });

  function tooltip({ label }: { label?: unknown }) {
    const bin = bins.find(({ stated }) => stated === label);
    return (
      bin && (
        <RateTooltip
          title={`Scores near ${bin.stated.toFixed(2)}`}
          rates={[["Malignant", bin.observed]]}
        />
      )
    );
  }

  return (
    <Panel>
      <Chart
        title={`Calibration · ${groupName("modality", modality)}`}
        series={[{ name: "share", label: "Share malignant", color: "sky.4" }]}
      >
        <LineChart
          {...CHART}
          h={HEIGHT}
          data={data}
          dataKey="stated"
          series={[{ name: "share", color: "sky.4" }]}
          curveType="linear"
          valueFormatter={formatShare}

          xAxisProps={{
            ...CHART.xAxisProps,
            ...SCALE,
            type: "number",
            tickFormatter: (score) => (score ? score : "Score 0"),
          }}
          yAxisProps={{ ...CHART.yAxisProps, ...SCALE }}
          lineProps={{
            children: <ErrorBar dataKey="reach" width={0} stroke="var(--mantine-color-sky-7)" />,
          }}
          referenceLines={[
            {
              segment: [
                { x: 0, y: 0 },
                { x: 1, y: 1 },
              ],
              color: "dark.3",
              strokeDasharray: "4 4",
            },
          ]}
          tooltipProps={{ content: tooltip }}
        />
      </Chart>
      <Text size="xs" c="dimmed" mt="xs">
        Calibration error {error.toFixed(3)}, on {count(cases, "confirmed finding")}
      </Text>
    </Panel>
  );
}

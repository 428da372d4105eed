/** The three common timetables, to and from cron's five fields. Any other stays as it is written. */

export const WEEKDAYS = [
  "Sunday",
  "Monday",
  "Tuesday",
  "Wednesday",
  "Thursday",
  "Friday",
  "Saturday",
];
export const REPEATS = {
  daily: "Every day",
  weekly: "Every week",
  monthly: "On the 1st of a month",
  custom: "By a cron expression",
};

export interface Timetable {
  repeats: keyof typeof REPEATS;
  /** As HH:MM. */
  time: string;
  /** 0 is Sunday. */
  weekday: string;
  cron: string;
}

/** Saturday night, when nobody is reading. */
export const USUAL: Timetable = {
  repeats: "weekly",
  time: "02:00",
  weekday: "6",
  cron: "0 2 * * 6",
};

export function timetableOf(cron: string): Timetable {
  const [, minute, hour, days] = /^(\d+) (\d+) (\* \* [*0-6]|1 \* \*)$/.exec(cron) ?? [];
  if (!minute || !hour || !days) return { ...USUAL, repeats: "custom", cron };
  const time = `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}`;
  if (!days.endsWith("*")) return { repeats: "weekly", time, weekday: days.slice(-1), cron };
  return { ...USUAL, repeats: days.startsWith("1") ? "monthly" : "daily", time, cron };
}

export function cronOf({ repeats, time, weekday, cron }: Timetable): string {
  if (repeats === "custom") return cron;
  const [hour, minute] = time.split(":").map(Number);
  return `${minute} ${hour} ${{ daily: "* * *", weekly: `* * ${weekday}`, monthly: "1 * *" }[repeats]}`;
}

export function inWords(cron: string): string {
  const { repeats, time, weekday } = timetableOf(cron);
  if (repeats === "custom") return cron;
  return `${repeats === "weekly" ? `${WEEKDAYS[Number(weekday)]}s` : REPEATS[repeats]} at ${time}`;
}

import { createTheme, type CSSVariablesResolver } from "@mantine/core";

export const theme = createTheme({
  fontFamily: "'Inter Variable', system-ui, sans-serif",
  fontSizes: { xs: "0.75rem", sm: "0.8125rem", md: "0.875rem", lg: "1rem", xl: "1.25rem" },
  headings: {
    fontWeight: "600",
    sizes: { h1: { fontSize: "1.25rem" }, h2: { fontSize: "1rem" }, h3: { fontSize: "0.875rem" } },
  },
  colors: {
    // prettier-ignore
    dark: ["#dde2e9", "#b9c1cd", "#97a1b0", "#838d9c", "#2e3540", "#242a33", "#181c23", "#0f1217", "#0b0d11", "#060709"],
    // prettier-ignore
    sky: ["#e6f7fc", "#c9ebf6", "#a5ddef", "#86d0e7", "#6cc4e0", "#54b4d3", "#3e9dbc", "#2f7f9a", "#246277", "#1a4655"],
  },
  primaryColor: "sky",
  // Light accents under dark text keep their contrast on a dark screen.
  primaryShade: 4,
  autoContrast: true,
  luminanceThreshold: 0.2,
  defaultRadius: 6,
  cursorType: "pointer",
  respectReducedMotion: true,
  components: {
    Badge: { defaultProps: { variant: "light", radius: "sm", tt: "none", fw: 550, lts: 0 } },
    // The placeholder is a focusable child that a menu may not have.
    Menu: { defaultProps: { withInitialFocusPlaceholder: false } },
    Modal: {
      defaultProps: {
        centered: true,
        closeButtonProps: { "aria-label": "Close" },
        // A dialog opened by one key must take the next key at once.
        transitionProps: { duration: 0 },
      },
      styles: { title: { fontWeight: 600 }, content: { border: "1px solid var(--line)" } },
    },
    Notification: { defaultProps: { closeButtonProps: { "aria-label": "Dismiss" } } },
    Table: { defaultProps: { verticalSpacing: "xs", horizontalSpacing: "sm" } },
    Tooltip: { defaultProps: { openDelay: 350, color: "dark.4", fz: "xs" } },
  },
});

export const cssVariables: CSSVariablesResolver = ({ colors }) => ({
  variables: { "--line": colors.dark[5], "--surface": "#14171d", "--header-height": "3rem" },
  light: {},
  dark: {
    "--mantine-color-error": colors.red[4],
    "--mantine-color-gray-light": colors.dark[5],
    "--mantine-color-gray-light-hover": colors.dark[4],
    "--mantine-color-gray-light-color": colors.dark[0],
  },
});

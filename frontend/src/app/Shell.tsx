import { Group, Progress } from "@mantine/core";
import { useRef } from "react";
import { Link, NavLink, Outlet, useNavigation } from "react-router";

import { Brand } from "@/components/Brand";
import { AccountMenu } from "@/features/account/AccountMenu";
import { CLINICAL, useUser } from "@/features/account/session";
import { Uploader } from "@/features/upload/Uploader";
import { KeySheet } from "@/keys/KeySheet";
import { useKeys } from "@/keys/useKeys";

import { navigationFor } from "./screens";
import classes from "./Shell.module.css";

export function Shell() {
  const user = useUser();
  const navigation = useNavigation();
  const nav = useRef<HTMLElement>(null);
  const toNavigation = () => nav.current?.querySelector("a")?.focus();
  useKeys("Everywhere", [{ keys: ["g"], label: "Go to the navigation", run: toNavigation }]);
  return (
    <>
      <header className={classes.header}>
        <Link to="/" className={classes.brand}>
          <Brand />
        </Link>
        <nav ref={nav} className={classes.nav} aria-label="Main">
          {navigationFor(user).map(({ path, label, icon: Icon, mark: Mark }) => (
            <NavLink key={path} to={path} className={classes.link}>
              <Icon size="1rem" stroke={1.6} />
              {label}
              {Mark && <Mark />}
            </NavLink>
          ))}
        </nav>
        <Group gap={6} wrap="nowrap">
          {user.has(...CLINICAL) && <Uploader />}
          <KeySheet />
          <AccountMenu />
        </Group>
        {navigation.state === "loading" && (
          <Progress
            className={classes.loading}
            value={100}
            size={2}
            animated
            aria-label="Loading"
          />
        )}
      </header>
      <main className={classes.main}>
        <Outlet />
      </main>
    </>
  );
}
